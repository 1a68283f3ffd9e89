"""3-D transposed convolution."""

from typing import Any

from keras import KerasTensor, layers

from ._family import transposed


@transposed(rank=3)
def conv3d_transpose(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Conv3DTranspose(**args)(x)
