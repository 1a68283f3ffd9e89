"""Cuts the rim off a 2-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import cropping


@cropping(2)
def cropping2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Cropping2D(**args)(x)
