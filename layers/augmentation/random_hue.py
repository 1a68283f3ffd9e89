"""Turns the hue of each image, either way."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, near, pictures
from ..image._training import augmentation
from ._colour import turn_hue
from ._properties import each_is_one_of, keeps_annotations


def turns_either_way(
    x: Any, output: Any, factor: Any, training: bool, variant: frozenset[str]
) -> bool | None:
    if not training:
        return None
    images = pictures(x)
    if not isinstance(factor, tuple):  # Any turn keeps the largest and the smallest channel.
        return near(np.sort(pictures(output))[..., ::2], np.sort(images)[..., ::2], variant)
    return each_is_one_of(output, [turn_hue(images, s * factor[0] / 2) for s in (1, -1)], variant)


@augmentation(
    {"factor": [(0.4, 0.4), 0.7], "value_range": [(0, 255), (-1, 1)]},
    properties=[turns_either_way, keeps_annotations],
)
def random_hue(x: Any, **args: Any) -> Any:
    return apply(layers.RandomHue, x, seed=7, **args)
