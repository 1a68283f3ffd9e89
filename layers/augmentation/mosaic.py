"""Joins the corners of four images of the batch."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, between, pictures, slack
from ..image._training import augmentation


def joins_four_corners(
    x: Any, output: Any, offset: Any, training: bool, variant: frozenset[str]
) -> bool | None:
    if not training:
        return None
    images = pictures(x)
    limits = offset if isinstance(offset, tuple) else (0, offset)
    tops, lefts = (range(round(limits[0] * n), round(limits[1] * n) + 1) for n in images.shape[1:3])

    def fits(image: np.ndarray, top: int, left: int) -> bool:
        rolled = np.roll(images, (top, left), axis=(1, 2))
        close = np.all(np.abs(rolled - image) <= slack(images, variant), axis=-1)
        quarters = [
            part for half in np.split(close, [top], 1) for part in np.split(half, [left], 2)
        ]
        return all(quarter.all(axis=(1, 2)).any() for quarter in quarters)

    return all(
        any(fits(image, top, left) for top in tops for left in lefts) for image in pictures(output)
    )


def mixes_labels(x: Any, output: Any, variant: frozenset[str]) -> bool | None:
    return between(output[1], x[1].min(0), x[1].max(0), variant) if isinstance(x, list) else None


@augmentation(
    {"offset": [(0.25, 0.75), (0.31, 0.31), 0.4]},
    forms=["single", "labelled", "xyxy"],
    properties=[joins_four_corners, mixes_labels],
    mixes_rows=True,
)
def mosaic(x: Any, **args: Any) -> Any:
    return apply(layers.Mosaic, x, seed=7, **args)
