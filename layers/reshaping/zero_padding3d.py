"""Adds zeros around a 3-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import zero_padding


@zero_padding(3)
def zero_padding3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.ZeroPadding3D(**args)(x)
