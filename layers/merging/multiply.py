"""Multiplies its inputs."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise


@elementwise(np.prod, neutral=1.0)
def multiply(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Multiply()(x)
