"""Enlarges an image by whole factors."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from .._windows import image
from ..image._resampling import resize
from ._family import CHANNELS, repeated


def formula(x: np.ndarray, size: Any, interpolation: str) -> np.ndarray | None:
    if interpolation == "bicubic":
        return None  # Keras does not say which cubic it means, nor what happens at the rim.
    if interpolation == "nearest":
        return repeated(x, size)
    return resize(x, np.multiply(x.shape[1:3], size).tolist(), interpolation)


@case(
    x=image(2, CHANNELS),
    vary={
        "size": [2, (3, 1)],
        "interpolation": ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"],
    },
    formula=formula,
    spatial=2,
    only_moves=lambda interpolation: interpolation == "nearest",
)
def up_sampling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.UpSampling2D(**args)(x)
