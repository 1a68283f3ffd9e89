"""Drops whole channels of a 2-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import spatial_dropout


@spatial_dropout(rank=2, spatial=2)
def spatial_dropout2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.SpatialDropout2D(**args)(x)
