"""Divides by the root of the mean square along the given axes."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import Axis, along, misses_the_features, positions, static_along


def formula(x: np.ndarray, weights: list[np.ndarray], axis: Axis, epsilon: float) -> np.ndarray:
    mean_square = np.mean(x**2, positions(axis, x.ndim), keepdims=True)
    return x / np.sqrt(mean_square + epsilon) * along(weights[0], x, axis)


@case(
    x=static_along,
    vary={
        "rank": [3, 2, 4],
        "axis": [-1, 1, (-2, -1), (2, 1), [-1, -2], (1, 3)],
        "epsilon": [1e-6, 0.25],
    },
    illegal=misses_the_features,
    formula=formula,
)
def rms_normalization(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.RMSNormalization(**args)(x)
