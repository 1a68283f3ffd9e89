"""Crops one window from the whole batch; in inference, or if it cannot, it crops and resizes."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import cropped_boxes, moved_with_masks, near, pictures
from ..image._nested import apply_nesting_boxes
from ..image._resampling import crop_to_ratio, resize
from ..image._training import augmentation


def _largest_window(x: np.ndarray, size: tuple[int, int], **_: Any) -> np.ndarray:
    return resize(crop_to_ratio(x, size), size)


def is_one_window(
    x: Any, output: Any, size: tuple[int, int], training: bool, variant: frozenset[str]
) -> bool | None:
    images = pictures(x)
    if not training or size[0] > images.shape[1]:
        return None
    tops, lefts = images.shape[1] - size[0] + 1, images.shape[2] - size[1] + 1

    def fits(top: int, left: int) -> bool:
        window = np.s_[:, top : top + size[0], left : left + size[1]]
        if not isinstance(x, list):
            return near(pictures(output), images[window], variant)
        boxes = cropped_boxes(x, "xyxy", top, left, size)
        return moved_with_masks(x, output, lambda v, _: v[window], variant) and near(
            output[3], boxes, variant
        )

    return any(fits(top, left) for top, left in np.ndindex(tops, lefts))


# The crops are: smaller than every image, larger than every image, and smaller again with the other
# parity on each axis.
@augmentation(
    {"size": [(3, 4), (16, 20), (2, 3)]},
    _largest_window,
    random=lambda size, **_: size != (16, 20),
    in_inference=_largest_window,
    forms=["single", "xyxy"],
    properties=[is_one_window],
)
def random_crop(x: Any, size: tuple[int, int], **args: Any) -> Any:
    return apply_nesting_boxes(layers.RandomCrop, x, height=size[0], width=size[1], seed=7, **args)
