"""Adds its inputs."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise


@elementwise(np.sum, smoke=True)
def add(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Add()(x)
