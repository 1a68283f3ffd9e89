"""Adds zeros around a 2-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import zero_padding


@zero_padding(2)
def zero_padding2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.ZeroPadding2D(**args)(x)
