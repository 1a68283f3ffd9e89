"""The forms in which image layers take their input, chosen by the argument `form`.

`batch` and `single` are bare images. `labelled` adds labels and segmentation masks, and the name
of a bounding box format adds boxes and their classes too. Those travel as a list, in that order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Dim, Tensor, values
from conformance.records.tolerance import share_for_properties

# One pair of axes for every layer, so that a compiler meets few shapes.
HEIGHT, WIDTH = Dim("height", min=4), Dim("width", min=6)


def pixels(form: str = "batch", value_range: Any = (0, 255)) -> Any:
    return _in_form(form, values.uniform(*value_range))


def levels(form: str = "batch", value_range: Any = (0, 255)) -> Any:
    """Pixels midway between the 8-bit levels, so that rounding cannot change their bin."""
    return _in_form(form, values.one_of(from_bytes(np.arange(255) + 0.5, value_range).tolist()))


def _in_form(form: str, domain: values.Domain) -> Any:
    if form == "single":
        return Tensor(HEIGHT, WIDTH, 3, values=domain)
    images = Tensor("batch", HEIGHT, WIDTH, 3, values=domain)
    if form == "batch":
        return images
    labels = Tensor("batch", 5, values=values.uniform(0, 1))
    masks = Tensor("batch", HEIGHT, WIDTH, 1, values=values.integers(1, 6))
    if form == "labelled":
        return [images, labels, masks]
    boxes = Tensor("batch", 2, 4, values={"xyxy": _xyxy, "rel_xywh": _rel_xywh}[form])
    return [images, labels, masks, boxes, Tensor("batch", 2, values=values.integers(1, 6))]


def _xyxy(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.uniform([1, 1, 4, 3], [2, 2, 5.5, 3.8], shape)


def _rel_xywh(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.uniform(0.25, 0.45, shape)


def apply(kind: Any, x: Any, form: str, **args: Any) -> Any:
    if form not in ("batch", "single", "labelled"):
        args["bounding_box_format"] = form
    return call(kind(**args), x, form)


def call(layer: Any, x: Any, form: str, **mode: Any) -> Any:
    """Calls the layer, on a dict if the form has more than images."""
    if form in ("batch", "single"):
        return layer(x, **mode)
    data = {"images": x[0], "labels": x[1], "segmentation_masks": x[2]}
    if form != "labelled":
        data["bounding_boxes"] = {"boxes": x[3], "labels": x[4]}
    result = layer(data, **mode)
    outputs = [result["images"], result["labels"], result["segmentation_masks"]]
    if form != "labelled":
        outputs += [result["bounding_boxes"]["boxes"], result["bounding_boxes"]["labels"]]
    return outputs


def pictures(x: Any) -> np.ndarray:
    """The images of any form, as a batch."""
    images = x[0] if isinstance(x, list) else x
    return images.reshape(-1, *images.shape[-3:])


def in_any_form(change: Callable[..., Any], *, moves: bool = False) -> Callable[..., Any]:
    """Turns a formula for a batch of images into one for every form.

    If the layer `moves` pixels, the segmentation masks move with them.
    """

    def formula(x: Any, form: str, **args: Any) -> Any:
        images = change(pictures(x), **args)
        if images is None or form == "batch":
            return images
        if form == "single":
            return images[0]
        if not moves:
            return [images, *x[1:]]
        # Boxes are placed only to within a pixel, so a property checks them and no formula does.
        if form == "labelled":
            return [images, x[1], change(x[2], **args | {"interpolation": "nearest"})]
        return None

    return formula


def to_bytes(x: np.ndarray, value_range: Any) -> np.ndarray:
    return (x - value_range[0]) * 255 / (value_range[1] - value_range[0])


def from_bytes(x: np.ndarray, value_range: Any) -> np.ndarray:
    return x * (value_range[1] - value_range[0]) / 255 + value_range[0]


def corners(x: list[np.ndarray], form: str) -> np.ndarray:
    """The boxes as left, top, right and bottom, in pixels."""
    if form == "xyxy":
        return x[3]
    ends = np.concatenate([x[3][..., :2], x[3][..., :2] + x[3][..., 2:]], axis=-1)
    return ends * np.tile(x[0].shape[2:0:-1], 2)


def slack(x: np.ndarray, variant: frozenset[str]) -> float:
    """The error that a property allows."""
    return float(np.abs(x).max()) * share_for_properties(variant)


def near(found: np.ndarray, wanted: np.ndarray, variant: frozenset[str]) -> bool:
    return found.shape == wanted.shape and bool(
        np.all(np.abs(found - wanted) <= slack(wanted, variant))
    )


def between(found: np.ndarray, low: Any, high: Any, variant: frozenset[str]) -> bool:
    room = slack(np.array([low, high]), variant)
    return bool(np.all((found >= low - room) & (found <= high + room)))


def stays_in_range(output: Any, value_range: Any, variant: frozenset[str]) -> bool:
    return between(pictures(output), value_range[0], value_range[1], variant)


def moved_with_masks(x: Any, output: Any, change: Any, variant: frozenset[str]) -> bool:
    """Whether images and masks both moved by `change`, which takes values and an interpolation."""
    images, masks = change(x[0], "bilinear"), change(x[2], "nearest")
    return near(output[0], images, variant) and near(output[2], masks, variant)


def cropped_boxes(x: Any, form: str, top: int, left: int, size: Any) -> np.ndarray:
    return np.clip(corners(x, form) - [left, top] * 2, 0, np.tile(size[::-1], 2))
