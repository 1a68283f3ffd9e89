"""2-D convolution of each channel by itself."""

from typing import Any

from keras import KerasTensor, layers

from ._family import depthwise


@depthwise(rank=2)
def depthwise_conv2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.DepthwiseConv2D(**args)(x)
