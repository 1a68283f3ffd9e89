"""The mean of its inputs."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise


@elementwise(np.mean)
def average(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Average()(x)
