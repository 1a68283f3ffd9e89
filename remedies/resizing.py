"""The kinds of resizing that a format lacks, as a weighted sum of the pixels near each place."""

import functools
import math
from typing import Any

from conformance import Remedy

from ._frameworks import keras, ops
from ._images import arguments, sides
from ._trace import DYNAMO, TENSORFLOW, larger, tensor

_TABLE = 1024  # TensorFlow's bicubic rounds each place to so many parts of a pixel.


def _cubic(a: float, d: Any) -> Any:
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return ops.where(d < 1, near, ops.where(d < 2, far, 0.0))


def _lanczos(radius: int, d: Any) -> Any:
    angle = ops.maximum(d, 1e-3) * math.pi
    wave = radius * ops.sin(angle) * ops.sin(angle / radius) / (angle * angle)
    return ops.where(d > radius, 0.0, ops.where(d > 1e-3, wave, 1.0))


# For each interpolation, how far it reaches, and the weight of a pixel at some distance.
_KERNELS: dict[str, tuple[int, Any]] = {
    "bilinear": (1, lambda d: ops.maximum(1 - d, 0.0)),
    "bicubic": (2, functools.partial(_cubic, -0.5)),
    "lanczos3": (3, functools.partial(_lanczos, 3)),
    "lanczos5": (5, functools.partial(_lanczos, 5)),
}


def _along(x: Any, axis: int, old: Any, new: Any, interpolation: str, antialias: bool) -> Any:
    scale = ops.cast(old, "float32") / ops.cast(new, "float32")
    centres = (ops.cast(ops.arange(new, dtype="int32"), "float32") + 0.5) * scale
    if interpolation == "nearest":
        return ops.take(x, ops.minimum(ops.cast(centres, "int32"), old - 1), axis)
    (reach, kernel), centres = _KERNELS[interpolation], centres[:, None] - 0.5
    is_plain_cubic, is_torch = (
        interpolation == "bicubic" and not antialias,
        keras.backend.backend() == "torch",
    )
    if is_plain_cubic and not is_torch:
        centres = ops.floor(centres) + ops.round((centres - ops.floor(centres)) * _TABLE) / _TABLE
    if antialias:
        reach *= larger((old + new - 1) // new, 1)
    places = (
        ops.cast(ops.floor(centres), "int32") + ops.arange(2 * reach, dtype="int32") + 1 - reach
    )
    distances = ops.abs(ops.cast(places, "float32") - centres)
    inside = ops.clip(places, 0, old - 1)
    if is_plain_cubic and is_torch:  # It has another curve, and repeats the edge.
        weights = _cubic(-0.75, distances)
    else:
        weights = kernel(distances / ops.maximum(scale, 1.0) if antialias else distances)
        weights = ops.where(ops.equal(places, inside), weights, 0.0)
        weights = weights / ops.sum(weights, axis=1, keepdims=True)
    for _ in range(len(x.shape) - 1 - axis):
        weights = ops.expand_dims(weights, -1)
    return ops.sum(ops.take(x, inside, axis) * weights, axis=axis + 1)


def _resize(original: Any, *args: Any, **options: Any) -> Any:
    given = arguments(original, *args, **options)
    x, interpolation, antialias = (
        tensor(given["images"]),
        given["interpolation"],
        given["antialias"],
    )
    has_operator = (interpolation, antialias) == ("bilinear", False)
    if keras.backend.backend() != "torch":
        has_operator |= interpolation == "nearest"
    is_float = "float" in keras.backend.standardize_dtype(x.dtype)
    if has_operator or interpolation not in (*_KERNELS, "nearest") or not is_float:
        return NotImplemented
    if given["crop_to_aspect_ratio"] or given["pad_to_aspect_ratio"]:
        return NotImplemented  # `cropping` comes back without these.
    y = ops.cast(x, "float32")
    for (axis, old), new in zip(sides(x, given["data_format"]).items(), given["size"], strict=True):
        y = _along(y, axis, old, new, interpolation, antialias)
    return ops.cast(y, x.dtype)


REMEDY = Remedy(
    "resizing",
    "written as a weighted sum of pixels",
    cures=["traced-resize-geometry", "onnx-cubic-resize-layout", "litert-unconvertible-operators"],
    runners=[DYNAMO, *TENSORFLOW],
    cases=["image/resizing[interpolation=bicubic]"],
    replaces={"backend.image.resize": _resize},
)
