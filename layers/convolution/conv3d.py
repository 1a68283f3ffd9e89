"""3-D convolution."""

from typing import Any

from keras import KerasTensor, layers

from ._family import convolution


@convolution(rank=3)
def conv3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Conv3D(**args)(x)
