"""Domains, which draw a tensor's values. Any function from `(rng, shape)` to an array is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

__all__ = ["integers", "mask", "normal", "one_of", "tokens", "uniform"]

Shape = tuple[int, ...]
Domain = Callable[[np.random.Generator, Shape], np.ndarray]


@dataclass(frozen=True)
class Draw:
    """One call of a NumPy generator, so that a repro can draw the same numbers."""

    method: str
    first: float
    second: float

    def __call__(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.asarray(getattr(rng, self.method)(self.first, self.second, shape))

    def source(self, shape: Shape) -> str:
        return f"rng.{self.method}({self.first!r}, {self.second!r}, {shape!r})"


def normal(mean: float = 0, deviation: float = 1) -> Domain:
    """Signed values. The `small` and `large` variants scale this domain, and no other."""
    return Draw("normal", mean, deviation)


def uniform(low: float, high: float) -> Domain:
    """Pixels are `uniform(0, 255)`; positive values, `uniform(0.1, 2)`."""
    return Draw("uniform", low, high)


def integers(low: int, high: int) -> Domain:
    """From `low` up to, but not including, `high`."""
    return Draw("integers", low, high)


def one_of(choices: Sequence[Any]) -> Domain:
    """Strings, or exact values such as the edges of bins."""
    return lambda rng, shape: np.asarray(rng.choice(np.asarray(choices), shape))


def tokens(vocabulary: int) -> Domain:
    """Token ids, padded with 0 along the last axis as `kept_steps` pads."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        ids = rng.integers(1, vocabulary, shape)
        rows = ids.reshape(-1, shape[-1])
        return (rows * kept_steps(*rows.shape)).reshape(shape)

    return draw


def mask() -> Domain:
    """Booleans, padded along the last axis as `kept_steps` pads."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        rows, swapped = int(np.prod(shape[:-1])), bool(rng.integers(2))
        return kept_steps(rows, shape[-1], swapped=swapped).reshape(shape)

    return draw


def kept_steps(rows: int, steps: int, *, swapped: bool = False, empty: bool = True) -> np.ndarray:
    """Returns a mask, which is true for the steps that are kept.

    Its rows are in turn padded at the end, padded at the start with a hole, fully masked, and
    whole. `swapped` exchanges the first two, so that two inputs differ. Every row but the fully
    masked one keeps the middle step, so that two masks always overlap.
    """
    step, middle = np.arange(steps), (steps - 1) // 2
    ends_early = step <= middle
    starts_late = ((step > 0) & (step != steps - 2)) | (step == middle)
    padded = [starts_late, ends_early] if swapped else [ends_early, starts_late]
    kinds = np.stack([*padded, np.full(steps, not empty), np.full(steps, True)])
    return kinds[np.arange(rows) % len(kinds)]
