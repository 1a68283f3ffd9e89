"""Normalizes each group of channels, over every axis but the batch."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case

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


def formula(
    x: np.ndarray, weights: list[np.ndarray], axis: Axis, groups: int, **args: Any
) -> np.ndarray:
    (channels,) = positions(axis, x.ndim)
    moved = np.moveaxis(x, channels, 1)
    grouped = moved.reshape(len(x), moved.shape[1] if groups == -1 else groups, -1)
    y = np.moveaxis(standardized(grouped, (2,), args["epsilon"]).reshape(moved.shape), 1, channels)
    return affine(y, weights, axis, args["scale"], args["center"])


def illegal(axis: Axis, rank: int, groups: int) -> bool:
    # A group of one number normalizes to zero.
    return misses_the_features(axis, rank) or (rank == 2 and groups == -1)


@case(
    x=static_along,
    vary={"rank": [3, 2, 4], "groups": [2, 1, -1], "axis": [-1, 1, -2], **AFFINE},
    illegal=illegal,
    formula=formula,
    masking=True,
)
def group_normalization(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.GroupNormalization(**args)(x)


@case(
    x=Tensor("batch", "steps", 6),
    vary={"axis": [2, (-1,)]},
    # The grid above has the variants.
    illegal=lambda variant: bool(variant),
    formula=lambda x, weights, axis: formula(
        x, weights, axis, 3, epsilon=1e-3, scale=True, center=True
    ),
)
def group_normalization_last_axis(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GroupNormalization(3, **args)(x)


@beyond_float16(
    lambda x, weights: formula(x, weights, -1, 2, epsilon=1e-3, scale=True, center=True)
)
def group_normalization_of_huge_inputs(x: KerasTensor) -> KerasTensor:
    return layers.GroupNormalization(2)(x)
