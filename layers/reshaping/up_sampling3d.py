"""Repeats each voxel."""

from typing import Any

from keras import KerasTensor, layers

from conformance import case

from .._windows import image
from ._family import CHANNELS, repeated


@case(
    x=image(3, CHANNELS),
    vary={"size": [2, (3, 1, 2)]},
    formula=repeated,
    spatial=3,
    only_moves=True,
)
def up_sampling3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.UpSampling3D(**args)(x)
