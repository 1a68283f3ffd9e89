"""Multiplies by normal noise around 1."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import is_normal, noise, wide


def factors_are_normal(
    x: np.ndarray, output: np.ndarray, rate: float, training: bool
) -> bool | None:
    return is_normal(output / x - 1, np.sqrt(rate / (1 - rate))) if training else None


@noise([factors_are_normal], x=wide(1), vary={"rate": [0.25, 0.6], "seed": [7]}, masking=True)
def gaussian_dropout(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GaussianDropout(**args)(x)
