"""1-D convolution."""

from typing import Any

from keras import KerasTensor, layers

from ._family import convolution


@convolution(rank=1)
def conv1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Conv1D(**args)(x)
