"""1-D transposed convolution."""

from typing import Any

from keras import KerasTensor, layers

from ._family import transposed


@transposed(rank=1)
def conv1d_transpose(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Conv1DTranspose(**args)(x)
