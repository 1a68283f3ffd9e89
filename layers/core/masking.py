"""Masks the steps at which every feature is `mask_value`. A mean over the steps shows the mask."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from conformance import Tensor, case

from ._family import mean_of_kept, sentences


def padded(mask_value: float) -> Tensor:
    def draw(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        # A kept step holds the mask value too, but never in every feature.
        steps = rng.integers(-2, 3, shape)
        steps[..., 1] = rng.integers(3, 6, shape[:-1])
        return np.where(sentences(rng, shape[:-1])[..., None] != 0, steps, mask_value)

    # Integers, since a float that is moved by one ulp no longer equals the mask value.
    return Tensor("batch", "steps", 4, dtype="int32", values=draw)


def formula(x: np.ndarray, mask_value: float) -> list[np.ndarray]:
    kept = (x != mask_value).any(-1)
    return [np.where(kept[..., None], x, 0.0), mean_of_kept(x, kept)]


@case(x=padded, vary={"mask_value": [0.0, -1.0, 2]}, formula=formula, differentiable=False)
def masking(x: KerasTensor, **args: Any) -> list[KerasTensor]:
    masked = layers.Masking(**args)(ops.cast(x, "float32"))
    return [masked, layers.GlobalAveragePooling1D()(masked)]
