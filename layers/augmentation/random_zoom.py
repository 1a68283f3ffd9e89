"""Zooms each image about its centre, outwards for positive factors."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply
from ..image._training import augmentation, spread_out
from ._properties import invents_no_values
from ._warping import FILLS, FORMS, about_centre, boxes_match, idle_fill, warp


def zoom_map(x: np.ndarray, height_factor: Any, width_factor: Any, **_: Any) -> tuple[Any, Any]:
    across = width_factor or height_factor
    return about_centre(x, np.diag([1 + height_factor[0], 1 + across[0]]))


def boxes_follow(x: Any, output: Any, form: str, **args: Any) -> bool | None:
    if form not in ("xyxy", "rel_xywh"):
        return None
    return bool(boxes_match(x, output, form, *zoom_map(x[0], **args)).all())


@augmentation(
    {"height_factor": [(0.27, 0.27), 0.2], "width_factor": [(-0.31, -0.31), None], **FILLS},
    lambda x, **args: warp(x, *zoom_map(x, **args), args),
    random=lambda height_factor, width_factor, **_: spread_out(height_factor, width_factor),
    illegal=idle_fill,
    moves=True,
    forms=[*FORMS, "xyxy"],
    properties=[invents_no_values, boxes_follow],
)
def random_zoom(x: Any, **args: Any) -> Any:
    return apply(layers.RandomZoom, x, seed=7, **args)
