"""Blends each image with its grey version."""

from typing import Any

from keras import layers

from ..image._images import apply, pictures
from ..image._training import augmentation, spread_out
from ._colour import grey
from ._properties import blends


def fades_within_the_factor(
    x: Any, output: Any, factor: Any, value_range: Any, variant: frozenset[str]
) -> bool | None:
    if isinstance(factor, tuple):
        return None
    images = pictures(x)
    return blends(output, images, grey(images) - images, (0, factor), value_range, variant)


@augmentation(
    {"factor": [(0.3, 0.3), 0.6], "value_range": [(0, 255), (-1, 1)]},
    lambda x, factor, **_: x + factor[0] * (grey(x) - x),
    random=lambda factor, **_: spread_out(factor),
    properties=[fades_within_the_factor],
)
def random_color_degeneration(x: Any, **args: Any) -> Any:
    return apply(layers.RandomColorDegeneration, x, seed=7, **args)
