"""What the dense layers and the embeddings share."""

from typing import Any

import numpy as np

from conformance import Tensor, values

VOCABULARY = 9
LORA: dict[str, list[Any]] = {"lora_rank": [None, 2], "lora_alpha": [None, 3]}


def features(rank: int) -> Tensor:
    return Tensor(*["batch", "steps", "width"][: rank - 1], 4)


def alpha_without_rank(lora_rank: int | None, lora_alpha: int | None) -> bool:
    return lora_rank is None and lora_alpha is not None


def adapted(weights: list[np.ndarray], lora_rank: int | None, lora_alpha: int | None) -> np.ndarray:
    """The first weight, plus the low-rank change that the last two make."""
    if lora_rank is None:
        return weights[0]
    return weights[0] + (lora_alpha or lora_rank) / lora_rank * (weights[-2] @ weights[-1])


def sentences(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Padded tokens with no empty row, whose mean would be 0/0."""
    ids = values.tokens(VOCABULARY)(rng, shape)
    ids[..., (shape[-1] - 1) // 2] = rng.integers(1, VOCABULARY, shape[:-1])
    return ids


def mean_of_kept(steps: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return (steps * kept[..., None]).sum(1) / kept.sum(1, keepdims=True)
