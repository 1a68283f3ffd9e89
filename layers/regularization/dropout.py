"""Zeroes elements at random, and scales the rest up."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import drawn_as_stated, kept_elements_are_scaled_up, noise, wide


def elements_drop_at_the_rate(
    output: np.ndarray, rate: float, noise_shape: Any, training: bool
) -> bool | None:
    return drawn_as_stated(output == 0, rate, noise_shape) if training and rate else None


@noise(
    [kept_elements_are_scaled_up, elements_drop_at_the_rate],
    x=wide(1),
    vary={
        "rate": [0.25, 0.6, 0.0],
        "noise_shape": [None, (None, 1, None), (1, None, 256)],
        "seed": [None, 7],
    },
    masking=True,
    smoke=True,
)
def dropout(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Dropout(**args)(x)
