"""Mirrors some images of the batch."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, corners, near, pictures
from ..image._training import augmentation


def flips_or_keeps(x: Any, output: Any, mode: str, form: str, variant: frozenset[str]) -> bool:
    """Masks and boxes are flipped whenever their image is."""
    images = pictures(x)
    choices = [
        (down, across)
        for down in {False, "vertical" in mode}
        for across in {False, "horizontal" in mode}
    ]

    def fits(row: int, down: bool, across: bool) -> bool:
        cut = (row, slice(None, None, -1 if down else 1), slice(None, None, -1 if across else 1))
        same = near(pictures(output)[row], images[cut], variant)
        if not isinstance(x, list):
            return same
        boxes, far = corners(x, form)[row], np.tile(images.shape[2:0:-1], 2)
        boxes = np.where([across, down] * 2, far - np.roll(boxes, 2, axis=-1), boxes)
        return (
            same
            and near(output[2][row], x[2][cut], variant)
            and near(corners(output, form)[row], boxes, variant)
        )

    return all(any(fits(row, *choice) for choice in choices) for row in range(len(images)))


@augmentation(
    {"mode": ["horizontal_and_vertical", "horizontal", "vertical"]},
    forms=["single", "xyxy", "rel_xywh"],
    properties=[flips_or_keeps],
    smoke=True,
)
def random_flip(x: Any, **args: Any) -> Any:
    return apply(layers.RandomFlip, x, seed=7, **args)
