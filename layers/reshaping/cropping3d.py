"""Cuts the rim off a 3-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import cropping


@cropping(3)
def cropping3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Cropping3D(**args)(x)
