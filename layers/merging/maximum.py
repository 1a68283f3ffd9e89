"""The largest of its inputs."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise


@elementwise(np.max, neutral=-np.inf)
def maximum(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Maximum()(x)
