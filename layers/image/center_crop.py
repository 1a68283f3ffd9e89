"""Crops the centre, or scales up an image that is too small."""

from typing import Any

import numpy as np
from keras import layers

from conformance import case

from ._images import corners, cropped_boxes, in_any_form, moved_with_masks, near, pixels
from ._nested import apply_nesting_boxes
from ._resampling import centre, crop_to_ratio, resize


def _crop(x: np.ndarray, size: tuple[int, int], interpolation: str = "bilinear") -> np.ndarray:
    if x.shape[1] >= size[0] and x.shape[2] >= size[1]:
        return centre(x, size)
    return resize(crop_to_ratio(x, size), size, interpolation)


def crops_annotations(
    x: Any, output: Any, form: str, size: tuple[int, int], variant: frozenset[str]
) -> bool | None:
    if form != "rel_xywh":
        return None
    top, left = np.subtract(x[0].shape[1:3], size) // 2
    if not moved_with_masks(x, output, lambda v, how: _crop(v, size, how), variant):
        return False
    return min(top, left) < 0 or near(
        corners(output, form), cropped_boxes(x, form, top, left, size), variant
    )


@case(
    x=pixels,
    properties=[crops_annotations],
    # In turn, the crop fits every image, equals the smallest, is too large, is too wide, fits with
    # the other parity on each axis, and is too tall.
    vary={
        "size": [(3, 4), (4, 6), (16, 20), (2, 16), (2, 3), (13, 5)],
        "form": ["batch", "single", "labelled", "rel_xywh"],
    },
    illegal=lambda size, form: form == "labelled" and size != (3, 4),
    formula=in_any_form(_crop, moves=True),
    spatial=2,
)
def center_crop(x: Any, size: tuple[int, int], **args: Any) -> Any:
    return apply_nesting_boxes(layers.CenterCrop, x, height=size[0], width=size[1], **args)
