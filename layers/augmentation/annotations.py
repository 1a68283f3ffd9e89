"""Boxes and masks go where their image goes, in every format and however the data is packed."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import from_config, functions
from ..image._boxes import FORMATS, anywhere, areas, clipped, hull, in_pixels, to_corners
from ..preprocessing._pipelines import in_tf_data
from ._charts import annotated, charts, classes, inner, last, motion

WIDE, SQUARE = (36, 48), (40, 40)
EMPTY = {"fill_mode": "constant", "seed": 7}
# The sizes are such that no crop or pad has to be rounded.
MOVERS: dict[str, tuple[str, dict[str, Any]]] = {
    "flip": ("RandomFlip", {"seed": 7}),
    "shift": ("RandomTranslation", {"height_factor": 0.2, "width_factor": (0.1, 0.3), **EMPTY}),
    "zoom": ("RandomZoom", {"height_factor": (0.1, 0.4), "width_factor": (-0.3, -0.1), **EMPTY}),
    "rotate": ("RandomRotation", {"factor": (0.03, 0.1), **EMPTY}),
    "shear_x": ("RandomShear", {"x_factor": (0.3, 0.4), **EMPTY}),
    "shear_y": ("RandomShear", {"y_factor": (0.3, 0.4), **EMPTY}),
    "perspective": ("RandomPerspective", {"factor": (1.0, 1.0), "scale": 0.4, "seed": 7}),
    "crop": ("RandomCrop", {"height": 20, "width": 30, "seed": 7}),
    "centre": ("CenterCrop", {"height": 20, "width": 30}),
    "centre_tall": ("CenterCrop", {"height": 54, "width": 27}),
    "centre_wide": ("CenterCrop", {"height": 30, "width": 60}),
    "stretch": ("Resizing", {"height": 54, "width": 30}),
    "cut_tall": ("Resizing", {"height": 54, "width": 27, "crop_to_aspect_ratio": True}),
    "cut_wide": ("Resizing", {"height": 30, "width": 60, "crop_to_aspect_ratio": True}),
    "pad_tall": ("Resizing", {"height": 45, "width": 36, "pad_to_aspect_ratio": True}),
    "pad_wide": ("Resizing", {"height": 27, "width": 54, "pad_to_aspect_ratio": True}),
}
PIPED = ("flip", "shift", "zoom", "rotate", "shear_x", "perspective", "centre", "stretch")


def batched(layer: Any, data: Any) -> Any:
    return layer(data)


def copied(layer: Any, data: Any) -> Any:
    return from_config(layer)(data)


def in_inference(layer: Any, data: Any) -> Any:
    return layer(data, training=False)


def one_by_one(layer: Any, data: Any) -> Any:
    rows = range(len(data["images"]))
    results = [layer(keras.tree.map_structure(lambda v, row=row: v[row], data)) for row in rows]
    return keras.tree.map_structure(lambda *parts: keras.ops.stack(list(parts)), *results)


def moved(x: Any, mover: str, form: str, size: Any, data_format: str, way: Any) -> Any:
    name, args = MOVERS[mover]
    layer = getattr(keras.layers, name)(bounding_box_format=form, data_format=data_format, **args)
    return way(layer, annotated(x, form, size, data_format))


def boxes_follow(x: Any, output: Any, form: str, size: Any, data_format: str) -> bool:
    """To within a pixel, since Keras does not say where in a pixel its coordinate lies."""
    images = last(output["images"], data_format)
    found = to_corners(output["bounding_boxes"]["boxes"], form, images.shape[1:3])
    pairs = zip(in_pixels(x, size), images, strict=True)
    wanted = np.array([hull(boxes, motion(image, size)) for boxes, image in pairs])
    return bool(np.all(np.abs(found - clipped(wanted, images.shape[1:3])) <= 1))


def masks_follow(output: Any, size: Any, data_format: str) -> bool:
    """A mask holds the pixel nearest to where its image was read."""
    images, masks = (last(output[key], data_format) for key in ("images", "segmentation_masks"))
    kept = np.array([inner(image, size) for image in images])
    return masks.shape == images.shape and bool(np.all(np.abs(masks - images)[kept] < 0.51))


def labels_stay(x: Any, output: Any, form: str) -> bool:
    """A box that has left the image may lose its class."""
    boxes = output["bounding_boxes"]
    seen = areas(to_corners(boxes["boxes"], form, (1, 1))) > 1e-4
    same = np.array_equal(boxes["labels"][seen], classes(x)[seen])
    return same and np.array_equal(output["labels"], np.eye(len(x)))


def _idle(mover: str, form: str, size: Any, data_format: str, way: str) -> bool:
    """Formats, ways and the square are tried apart, since the same lines convert for them all."""
    if size == SQUARE:
        return "shear" not in mover or way != "batched"
    if way == "in_tf_data" and (data_format != "channels_last" or mover not in PIPED):
        return True  # Pipelines are slow to make.
    if way != "batched":
        return form != "xyxy"
    return form not in ("xyxy", "center_yxhw", "rel_xywh") and mover != "flip"


def mixed(x: Any, layer: str, form: str, data_format: str, way: Any) -> Any:
    data = annotated(x, form, WIDE, data_format)
    args: dict[str, Any] = {"seed": 7}
    if layer == "CutMix":  # It takes no boxes, so they only choose its seed.
        args["seed"] = int(data.pop("bounding_boxes")["boxes"].sum() * 1000)
    if layer == "MixUp":  # Its masks have their own grid.
        del data["segmentation_masks"]
        args["alpha"] = 4.0
    kind = getattr(keras.layers, layer)
    return way(kind(bounding_box_format=form, data_format=data_format, **args), data)


def labels_are_shares(output: Any, layer: str, data_format: str) -> bool:
    numbers, labels = last(output["images"], data_format)[..., 2], output["labels"]
    every = np.arange(len(labels)) + 1
    if layer == "MixUp":
        return bool(np.allclose(labels @ every, numbers.mean(axis=(1, 2)), atol=1e-4))
    # CutMix does not round its patch to whole pixels.
    room = 1 / WIDE[0] + 1 / WIDE[1] if layer == "CutMix" else 1e-4
    return bool(np.allclose(labels, (numbers[..., None] == every).mean(axis=(1, 2)), atol=room))


def masks_are_cut_alike(output: Any) -> bool:
    return np.array_equal(output.get("segmentation_masks", output["images"]), output["images"])


def _sources(output: Any, layer: str, data_format: str, row: int) -> list[tuple[int, Any]]:
    """The images that went into a row, and how far each was shifted."""
    if layer == "MixUp":
        partner = np.argmax(output["labels"][row] - np.eye(len(output["labels"]))[row])
        alone = output["labels"][row, row] > 1 - 1e-5
        return [(row, 0), (row if alone else int(partner), 0)]
    ends = np.s_[:: WIDE[0] - 1, :: WIDE[1] - 1]
    found = last(output["images"], data_format)[row][ends].reshape(4, 3)
    shifts = charts(1, WIDE)[0][ends].reshape(4, 3) - found
    return [(int(found[each, 2]) - 1, np.tile(shifts[each, :2], 2)) for each in range(4)]


def boxes_are_gathered(x: Any, output: Any, layer: str, form: str, data_format: str) -> bool | None:
    if layer == "CutMix":
        return None
    boxes = to_corners(output["bounding_boxes"]["boxes"], form, WIDE)
    for row, found in enumerate(boxes):
        sources = _sources(output, layer, data_format, row)
        wanted = clipped(np.vstack([in_pixels(x[i], WIDE) + shift for i, shift in sources]), WIDE)
        if found.shape != wanted.shape or not np.allclose(found, wanted, atol=1e-3):
            return False
    return True


def each_box_keeps_its_class(x: Any, output: Any, layer: str, **args: Any) -> bool | None:
    if layer == "CutMix":
        return None
    boxes, labels = output["bounding_boxes"]["boxes"], output["bounding_boxes"]["labels"]
    rows = [_sources(output, layer, args["data_format"], row) for row in range(len(x))]
    wanted = np.array([np.concatenate([classes(x)[i] for i, _ in row]) for row in rows])
    seen = areas(to_corners(boxes, args["form"], WIDE)) > 1e-3
    return labels.shape == wanted.shape and np.array_equal(labels[seen], wanted[seen])


def painted(x: Any) -> np.ndarray:
    """A square image that is bright within a box near its middle."""
    places = charts(1, SQUARE)[..., :2]
    inside = np.all((places > x[:2]) & (places < x[2:]), axis=-1, keepdims=True)
    return np.where(inside, [200, 150, 100], 20).astype("float32")


def chained(x: Any) -> Any:
    layer = keras.layers.RandAugment(
        num_ops=1, factor=0.1, interpolation="nearest", seed=7, bounding_box_format="xyxy"
    )
    boxes = {"boxes": x[None, None].astype("float32"), "labels": np.array([[3]], "int32")}
    data = {"images": painted(x), "segmentation_masks": painted(x), "bounding_boxes": boxes}
    return [layer(data | {"bounding_boxes": dict(boxes)}) for _ in range(6)]


def all_move_together(x: Any, output: Any) -> bool:
    """Sampling blunts the corners of a turned rectangle, which adds a pixel of error."""
    for drawn in output:
        masks, boxes = drawn["segmentation_masks"], drawn["bounding_boxes"]
        places = charts(1, SQUARE)[masks[..., 0] > 100][:, :2]
        around = np.concatenate([places.min(axis=0) - 0.5, places.max(axis=0) + 0.5])
        if np.abs(boxes["boxes"] - around).max() > 2 or boxes["labels"].item() != 3:
            return False
        if not (np.array_equal(masks, painted(x)) or np.allclose(masks, drawn["images"])):
            return False
    return True


def _central(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.integers([11, 11, 24, 24], [16, 16, 29, 29], shape)


_BOXES = {"x": Tensor(3, 5, 4, values=anywhere)}
_LAYOUTS = {"data_format": ["channels_last", "channels_first"]}

CASES = Table(
    [
        routine(
            moved,
            "moved_annotations",
            _BOXES,
            vary={
                "mover": list(MOVERS),
                "form": FORMATS,
                "size": [WIDE, SQUARE],
                **_LAYOUTS,
                "way": functions(batched, one_by_one, in_tf_data, in_inference, copied),
            },
            slow=_idle,
            random=True,
            properties=[boxes_follow, masks_follow, labels_stay],
            about=lambda mover: [MOVERS[mover][0]],
            differentiable=False,
        ),
        routine(
            mixed,
            "mixed_annotations",
            {"x": Tensor(6, 2, 4, values=anywhere)},
            vary={
                "layer": ["Mosaic", "MixUp", "CutMix"],
                "form": ["xyxy", "rel_center_xywh"],
                **_LAYOUTS,
                "way": functions(batched, in_tf_data, copied),
            },
            slow=lambda layer, way: layer != "MixUp" and way == "in_tf_data",
            random=True,
            properties=[
                labels_are_shares,
                masks_are_cut_alike,
                boxes_are_gathered,
                each_box_keeps_its_class,
            ],
            about=lambda layer: [layer],
            differentiable=False,
        ),
        routine(
            chained,
            "chained_annotations",
            {"x": Tensor(4, dtype="int32", values=_central)},
            random=True,
            properties=[all_move_together],
            about=["RandAugment"],
            differentiable=False,
        ),
    ]
)
