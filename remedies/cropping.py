"""Crops and pads whose box follows the size. Keras works the box out in Python."""

from typing import Any

from conformance import Remedy

from ._frameworks import ops
from ._images import arguments, sides
from ._trace import SYMBOLIC, TENSORFLOW, is_free, larger, smaller, tensor

Sides = dict[int, Any]


def _in_ratio(own: Sides, size: Any) -> Sides:
    """Each side as it would be if the other stayed, and the two were in the ratio of `size`."""
    height, width = own.values()
    return dict(zip(own, [width * size[0] // size[1], height * size[1] // size[0]], strict=True))


def _largest_box(own: Sides, size: Any) -> Sides:
    return {axis: larger(smaller(own[axis], n), 1) for axis, n in _in_ratio(own, size).items()}


def _centre(x: Any, own: Sides, box: Sides) -> Any:
    for axis, side in box.items():
        x = ops.take(x, ops.arange(side, dtype="int32") + (own[axis] - side) // 2, axis)
    return x


def _center_crop(original: Any, layer: Any, inputs: Any, interpolation: str = "bilinear") -> Any:
    """An image that is too small is cropped to the right ratio, and resized."""
    own, size = sides(inputs, layer.data_format), (layer.height, layer.width)
    if not is_free(*own.values()):
        return NotImplemented
    # It is 1 if both sides are long enough, and 0 otherwise. Resizing then changes nothing.
    fits = smaller(smaller(*(a // b for a, b in zip(own.values(), size, strict=True))), 1)
    pairs = zip(_largest_box(own, size).items(), size, strict=True)
    box = {axis: larger(fits * wanted + (1 - fits) * side, 1) for (axis, side), wanted in pairs}
    cropped = _centre(inputs, own, box)
    return ops.image.resize(cropped, size, interpolation, data_format=layer.data_format)


def _resize(original: Any, *args: Any, **options: Any) -> Any:
    given = arguments(original, *args, **options)
    x, size = tensor(given["images"]), given["size"]
    own = sides(x, given["data_format"])
    crops, pads = (given.pop(f"{verb}_to_aspect_ratio") for verb in ("crop", "pad"))
    if not (crops or pads):
        return NotImplemented
    if crops:
        x = _centre(x, own, _largest_box(own, size))
    for axis, side in _in_ratio(own, size).items() if pads else ():
        margin = larger(side - own[axis], 0) // 2
        places = ops.arange(own[axis] + 2 * margin, dtype="int32") - margin
        inside = ops.clip(places, 0, own[axis] - 1)
        kept = ops.reshape(ops.equal(places, inside), [-1] + [1] * (len(x.shape) - 1 - axis))
        x = ops.where(kept, ops.take(x, inside, axis), ops.cast(given["fill_value"], x.dtype))
    return ops.image.resize(**given | {"images": x})


REMEDY = Remedy(
    "cropping",
    "its box worked out for each size",
    cures=["traced-crop-offsets", "traced-resize-geometry", "graph-center-crop-one-axis"],
    runners=[*SYMBOLIC, *TENSORFLOW],
    cases=["image/center_crop[size=(2,16)]"],
    replaces={
        "keras.layers.CenterCrop._center_crop": _center_crop,
        "backend.image.resize": _resize,
    },
)
