"""Scales to a length of one along the given axes."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Dim, Tensor, case

from ._family import Axis, misses_the_features, positions


def formula(x: np.ndarray, axis: Axis) -> np.ndarray:
    length = np.sqrt(np.sum(x**2, positions(axis, x.ndim), keepdims=True))
    return x / np.where(length == 0, 1, length)


@case(
    x=lambda rank: Tensor(*["batch", "steps", "width"][: rank - 1], Dim("features", min=2)),
    vary={"rank": [3, 2, 4], "axis": [-1, 1, (1, 2), [-1, -2], (1, 3)]},
    illegal=misses_the_features,
    formula=formula,
    masking=True,
)
def unit_normalization(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.UnitNormalization(**args)(x)
