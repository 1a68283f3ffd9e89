"""Normalizes each example along the given axes."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import (
    AFFINE,
    Axis,
    affine,
    beyond_float16,
    misses_the_features,
    positions,
    standardized,
    static_along,
)


def formula(x: np.ndarray, weights: list[np.ndarray], axis: Axis, **args: Any) -> np.ndarray:
    y = standardized(x, positions(axis, x.ndim), args["epsilon"])
    return affine(y, weights, axis, args["scale"], args["center"])


@case(
    x=static_along,
    vary={"rank": [3, 2, 4], "axis": [-1, 1, (1, 2), [-1, 1], (1, 3)], **AFFINE},
    illegal=misses_the_features,
    formula=formula,
    masking=True,
    smoke=True,
)
def layer_normalization(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.LayerNormalization(**args)(x)


@beyond_float16(lambda x, weights: formula(x, weights, -1, epsilon=1e-3, scale=True, center=True))
def layer_normalization_of_huge_inputs(x: KerasTensor) -> KerasTensor:
    return layers.LayerNormalization()(x)
