"""The smallest of its inputs."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise


@elementwise(np.min, neutral=np.inf)
def minimum(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Minimum()(x)
