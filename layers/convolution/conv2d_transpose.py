"""2-D transposed convolution."""

from typing import Any

from keras import KerasTensor, layers

from ._family import transposed


@transposed(rank=2)
def conv2d_transpose(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Conv2DTranspose(**args)(x)
