"""The first input less the second."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise


@elementwise(np.subtract.reduce, counts=(2,))
def subtract(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Subtract()(x)
