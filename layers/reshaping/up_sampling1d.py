"""Repeats each step."""

from typing import Any

from keras import KerasTensor, layers

from conformance import case

from .._windows import image
from ._family import CHANNELS, repeated


@case(x=image(1, CHANNELS), vary={"size": [2, 1, 3]}, formula=repeated, only_moves=True)
def up_sampling1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.UpSampling1D(**args)(x)
