"""Shears each image, either way."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, pictures
from ..image._training import augmentation
from ._properties import each_is_one_of, invents_no_values
from ._warping import FILLS, FORMS, idle_fill, warp


def shears_either_way(
    x: Any, output: Any, form: str, training: bool, variant: frozenset[str], **args: Any
) -> bool | None:
    if not training or not isinstance(args["x_factor"], tuple):
        return None
    picks = form == "labelled" or args["interpolation"] == "nearest"
    if picks and any("16" in name for name in variant):
        return None  # Rounding the factor may change which pixel is the nearest.
    lean = np.array([[0, np.max(args["y_factor"])], [args["x_factor"][0], 0]])
    matrices = [np.eye(2) + lean, np.eye(2) - lean]
    if form == "labelled":
        masks = [warp(x[2], m, 0, args | {"interpolation": "nearest"}) for m in matrices]
        if not each_is_one_of(output[2], masks, variant):
            return False
    return each_is_one_of(output, [warp(pictures(x), m, 0, args) for m in matrices], variant)


@augmentation(
    {"x_factor": [(0.23, 0.23), 0.3], "y_factor": [(0.13, 0.13), (0.0, 0.0)], **FILLS},
    illegal=idle_fill,
    forms=FORMS,
    properties=[shears_either_way, invents_no_values],
)
def random_shear(x: Any, **args: Any) -> Any:
    return apply(layers.RandomShear, x, seed=7, **args)
