"""1-D depthwise convolution, then a pointwise one."""

from typing import Any

from keras import KerasTensor, layers

from ._family import separable


@separable(rank=1)
def separable_conv1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.SeparableConv1D(**args)(x)
