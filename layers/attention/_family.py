"""What the attention layers share: which pairs of steps may meet, and a softmax over those."""

import numpy as np
from scipy import special

from conformance import Tensor, values

Arrays = list[np.ndarray]


def padding(length: str) -> Tensor:
    return Tensor("batch", length, dtype="bool", values=values.mask())


def is_masked(variant: frozenset[str]) -> bool:
    return bool(variant & {"masked", "mask_consumed"})


def is_chaotic(variant: frozenset[str]) -> bool:
    """In 16 bits, rounding decides which of two huge scores wins the softmax."""
    return "large" in variant and any("float16" in name for name in variant)


def drops(training: bool, dropout: float) -> bool:
    return training and dropout > 0


def visible(targets: int, sources: int, causal: bool, window: int | None = None) -> np.ndarray:
    """Which sources each target may attend to, in the shape (1, targets, sources)."""
    behind = np.subtract.outer(np.arange(targets), np.arange(sources))[None]
    return ((behind >= 0) | (not causal)) & (np.abs(behind) < (window or np.inf))


def softmax_over(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """A step that may attend to nothing gets zeros. Keras documents no value for it."""
    return np.where(allowed, special.softmax(np.where(allowed, scores, -1e300), axis=-1), 0)
