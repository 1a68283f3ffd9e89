"""Blends each image with its blurred version; a factor of one half changes nothing."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, stays_in_range
from ..image._training import augmentation, spread_out
from ._colour import smooth
from ._properties import changes_the_images


def _sharpen(x: np.ndarray, factor: Any, value_range: Any) -> np.ndarray:
    blurred = smooth(x, np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]))
    return np.clip(blurred + 2 * factor[0] * (x - blurred), *value_range)


@augmentation(
    {"factor": [(0.8, 0.8), 0.4], "value_range": [(0, 255), (-1, 1)]},
    _sharpen,
    random=lambda factor, **_: spread_out(factor),
    properties=[stays_in_range, changes_the_images],
)
def random_sharpness(x: Any, **args: Any) -> Any:
    return apply(layers.RandomSharpness, x, seed=7, **args)
