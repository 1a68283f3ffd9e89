"""2-D convolution."""

from typing import Any

from keras import KerasTensor, layers

from ._family import convolution


@convolution(rank=2, smoke=True)
def conv2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Conv2D(**args)(x)
