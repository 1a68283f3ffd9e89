"""Shifts each image, down and to the right for positive factors."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply
from ..image._training import augmentation, spread_out
from ._properties import invents_no_values
from ._warping import FILLS, FORMS, boxes_match, idle_fill, warp


def translation_map(
    x: np.ndarray, height_factor: Any, width_factor: Any, **_: Any
) -> tuple[Any, Any]:
    return np.eye(2), -np.array([height_factor[0], width_factor[0]]) * x.shape[1:3]


def boxes_follow(x: Any, output: Any, form: str, **args: Any) -> bool | None:
    if form not in ("xyxy", "rel_xywh"):
        return None
    return bool(boxes_match(x, output, form, *translation_map(x[0], **args)).all())


@augmentation(
    {"height_factor": [(-0.13, -0.13), 0.2], "width_factor": [(0.23, 0.23), 0.3], **FILLS},
    lambda x, **args: warp(x, *translation_map(x, **args), args),
    random=lambda height_factor, width_factor, **_: spread_out(height_factor, width_factor),
    illegal=idle_fill,
    moves=True,
    forms=[*FORMS, "xyxy"],
    properties=[invents_no_values, boxes_follow],
)
def random_translation(x: Any, **args: Any) -> Any:
    return apply(layers.RandomTranslation, x, seed=7, **args)
