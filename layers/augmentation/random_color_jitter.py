"""Adjusts brightness, contrast, saturation and hue, in that order."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, pictures, stays_in_range
from ..image._training import augmentation
from ._colour import brighten, saturate, turn_hue
from ._properties import blends, each_is_one_of


def before_hue(
    x: np.ndarray, brightness_factor: Any, saturation_factor: Any, **args: Any
) -> np.ndarray:
    if brightness_factor:
        x = brighten(x, brightness_factor[0], args["value_range"])
    return saturate(x, saturation_factor[0]) if saturation_factor else x


def adjusts_in_order(
    x: Any, output: Any, training: bool, variant: frozenset[str], **args: Any
) -> bool | None:
    contrast, hue = args["contrast_factor"], args["hue_factor"]
    if not training or (contrast and (hue or args["saturation_factor"])):
        return None
    images = before_hue(pictures(x), **args)
    if contrast:
        step = images - images.mean(axis=(1, 2), keepdims=True)
        return blends(
            output, images, step, (-contrast[0], contrast[1]), args["value_range"], variant
        )
    turns = hue[0] / 2 if hue else 0
    return each_is_one_of(output, [turn_hue(images, turns), turn_hue(images, -turns)], variant)


@augmentation(
    {
        "brightness_factor": [(0.1, 0.1), None],
        "contrast_factor": [None, (0.2, 0.5)],
        "saturation_factor": [(0.3, 0.3), None],
        "hue_factor": [None, (0.4, 0.4)],
        "value_range": [(0, 255), (0, 1)],
    },
    before_hue,
    random=lambda contrast_factor, hue_factor, **_: bool(contrast_factor or hue_factor),
    properties=[adjusts_in_order, stays_in_range],
)
def random_color_jitter(x: Any, **args: Any) -> Any:
    return apply(layers.RandomColorJitter, x, seed=7, **args)
