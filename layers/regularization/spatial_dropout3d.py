"""Drops whole channels of a 3-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import spatial_dropout


@spatial_dropout(rank=3, spatial=3)
def spatial_dropout3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.SpatialDropout3D(**args)(x)
