"""2-D depthwise convolution, then a pointwise one."""

from typing import Any

from keras import KerasTensor, layers

from ._family import separable


@separable(rank=2)
def separable_conv2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.SeparableConv2D(**args)(x)
