"""Cuts the rim off a 1-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import cropping


@cropping(1)
def cropping1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Cropping1D(**args)(x)
