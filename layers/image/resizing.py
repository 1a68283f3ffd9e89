"""Resizes images."""

from typing import Any

import numpy as np
from keras import layers

from conformance import case

from ._images import in_any_form, moved_with_masks, near, pixels
from ._nested import apply_nesting_boxes
from ._resampling import TARGETS, crop_to_ratio, pad_to_ratio, resize


def _resized(
    x: np.ndarray, size: tuple[int, int], interpolation: str, antialias: bool, **args: Any
) -> np.ndarray | None:
    if interpolation == "bicubic" and not antialias:
        return None  # Keras does not say which cubic it means, nor what happens at the rim.
    if args["crop_to_aspect_ratio"]:
        x = crop_to_ratio(x, size)
    if args["pad_to_aspect_ratio"]:
        x = pad_to_ratio(x, size, args["fill_value"])
    return resize(x, size, interpolation, antialias)


def _illegal(crop_to_aspect_ratio: bool, pad_to_aspect_ratio: bool, **args: Any) -> bool:
    if args["form"] in ("labelled", "rel_xywh") and (
        args["interpolation"] != "bilinear" or args["antialias"]
    ):
        return True  # Masks are always resized by `nearest`.
    if args["form"] == "labelled" and (crop_to_aspect_ratio or pad_to_aspect_ratio):
        return True  # The form with boxes covers these.
    return crop_to_aspect_ratio if pad_to_aspect_ratio else args["fill_value"] != 0


def resizes_annotations(
    x: Any, output: Any, form: str, variant: frozenset[str], **args: Any
) -> bool | None:
    if form != "rel_xywh":
        return None
    stretched = not (args["crop_to_aspect_ratio"] or args["pad_to_aspect_ratio"])
    if stretched and not near(output[3], x[3], variant):
        return False
    return moved_with_masks(
        x, output, lambda v, how: _resized(v, **args | {"interpolation": how}), variant
    )


@case(
    x=pixels,
    properties=[resizes_annotations],
    vary={
        "size": TARGETS,
        "interpolation": ["bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"],
        "antialias": [False, True],
        "crop_to_aspect_ratio": [False, True],
        "pad_to_aspect_ratio": [False, True],
        "fill_value": [0.0, 90.0, 12.5],
        "form": ["batch", "single", "labelled", "rel_xywh"],
    },
    illegal=_illegal,
    formula=in_any_form(_resized, moves=True),
    spatial=2,
    smoke=True,
)
def resizing(x: Any, size: tuple[int, int], **args: Any) -> Any:
    return apply_nesting_boxes(layers.Resizing, x, height=size[0], width=size[1], **args)
