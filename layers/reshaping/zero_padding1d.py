"""Adds zeros around a 1-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import zero_padding


@zero_padding(1)
def zero_padding1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.ZeroPadding1D(**args)(x)
