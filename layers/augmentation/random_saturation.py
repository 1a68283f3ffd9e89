"""Scales the saturation of each image; a factor of one half changes nothing."""

from typing import Any

from keras import layers

from ..image._images import apply, stays_in_range
from ..image._training import augmentation, spread_out
from ._colour import saturate
from ._properties import changes_the_images


@augmentation(
    {"factor": [(0.3, 0.3), (0.7, 0.7), 0.4], "value_range": [(0, 255), (0, 1)]},
    lambda x, factor, **_: saturate(x, factor[0]),
    random=lambda factor, **_: spread_out(factor),
    properties=[stays_in_range, changes_the_images],
)
def random_saturation(x: Any, **args: Any) -> Any:
    return apply(layers.RandomSaturation, x, seed=7, **args)
