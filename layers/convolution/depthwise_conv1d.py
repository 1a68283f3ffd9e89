"""1-D convolution of each channel by itself."""

from typing import Any

from keras import KerasTensor, layers

from ._family import depthwise


@depthwise(rank=1)
def depthwise_conv1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.DepthwiseConv1D(**args)(x)
