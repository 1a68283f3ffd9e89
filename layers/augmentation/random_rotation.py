"""Rotates each image about its centre, counter-clockwise for a positive factor."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply
from ..image._training import augmentation, spread_out
from ._properties import invents_no_values
from ._warping import FILLS, FORMS, about_centre, boxes_match, idle_fill, warp


def rotation_map(x: np.ndarray, factor: Any, **_: Any) -> tuple[Any, Any]:
    cos, sin = np.cos(2 * np.pi * factor[0]), np.sin(2 * np.pi * factor[0])
    return about_centre(x, [[cos, sin], [-sin, cos]])


def boxes_follow(x: Any, output: Any, form: str, **args: Any) -> bool | None:
    if form not in ("xyxy", "rel_xywh"):
        return None
    return bool(boxes_match(x, output, form, *rotation_map(x[0], **args)).all())


@augmentation(
    {"factor": [(0.07, 0.07), 0.2], **FILLS},
    lambda x, **args: warp(x, *rotation_map(x, **args), args),
    random=lambda factor, **_: spread_out(factor),
    illegal=idle_fill,
    moves=True,
    forms=[*FORMS, "xyxy"],
    properties=[invents_no_values, boxes_follow],
)
def random_rotation(x: Any, **args: Any) -> Any:
    return apply(layers.RandomRotation, x, seed=7, **args)
