"""Adds one number to each image."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, pictures
from ..image._training import augmentation, spread_out
from ._colour import brighten
from ._properties import blends, changes_the_images


def shifts_within_the_factor(
    x: Any, output: Any, factor: Any, value_range: Any, variant: frozenset[str]
) -> bool | None:
    if isinstance(factor, tuple):
        return None
    step = np.full(pictures(x).shape, float(np.ptp(value_range)))
    return blends(output, pictures(x), step, (-factor, factor), value_range, variant)


@augmentation(
    {"factor": [(-0.2, -0.2), 0.3], "value_range": [(0, 255), (-1, 1)]},
    lambda x, factor, value_range: brighten(x, factor[0], value_range),
    random=lambda factor, **_: spread_out(factor),
    properties=[shifts_within_the_factor, changes_the_images],
)
def random_brightness(x: Any, **args: Any) -> Any:
    return apply(layers.RandomBrightness, x, seed=7, **args)
