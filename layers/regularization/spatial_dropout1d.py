"""Drops whole channels of a 1-D input."""

from typing import Any

from keras import KerasTensor, layers

from ._family import spatial_dropout


@spatial_dropout(rank=1, masking=True)
def spatial_dropout1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.SpatialDropout1D(**args)(x)
