"""Moves the corners of each image."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, between, corners
from ..image._training import augmentation
from ._properties import invents_no_values
from ._warping import FORMS


def keeps_boxes_in_the_image(output: Any, form: str, variant: frozenset[str]) -> bool | None:
    if form != "rel_xywh":
        return None
    far = np.tile(output[0].shape[2:0:-1], 2)
    return between(corners(output, form), 0 * far, far, variant)


@augmentation(
    {
        "factor": [(1.0, 1.0), (0.0, 0.0)],
        "scale": [0.5, 0.2],
        "interpolation": ["bilinear", "nearest"],
        "fill_value": [0.0, 300.0, 280.5],
    },
    lambda x, **_: x,
    random=lambda factor, **_: factor != (0.0, 0.0),
    forms=FORMS,
    properties=[invents_no_values, keeps_boxes_in_the_image],
)
def random_perspective(x: Any, **args: Any) -> Any:
    return apply(layers.RandomPerspective, x, seed=7, **args)
