"""Adds normal noise."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import is_normal, noise, wide


def noise_is_normal(
    x: np.ndarray, output: np.ndarray, stddev: float, training: bool
) -> bool | None:
    return is_normal(output - x, stddev) if training else None


@noise(
    [noise_is_normal],
    strength="stddev",
    x=wide(1),
    vary={"stddev": [0.25, 1.0], "seed": [7]},
    masking=True,
)
def gaussian_noise(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GaussianNoise(**args)(x)
