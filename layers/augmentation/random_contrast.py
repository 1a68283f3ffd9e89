"""Scales each channel about its mean."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, pictures
from ..image._training import augmentation
from ._properties import blends, changes_the_images, keeps_annotations


def scales_about_the_mean(
    x: Any, output: Any, factor: Any, value_range: Any, variant: frozenset[str]
) -> bool:
    images, (lower, upper) = pictures(x), np.broadcast_to(factor, 2)
    step = images - images.mean(axis=(1, 2), keepdims=True)
    return blends(output, images, step, (-lower, upper), value_range, variant)


@augmentation(
    {"factor": [(0.4, 0.7), 0.3], "value_range": [(0, 255), (-1, 1)]},
    properties=[scales_about_the_mean, changes_the_images, keeps_annotations],
)
def random_contrast(x: Any, **args: Any) -> Any:
    return apply(layers.RandomContrast, x, seed=7, **args)
