"""The functions of `keras.utils.bounding_boxes`, against plane geometry."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import functions
from ..preprocessing._pipelines import at_once, in_tf_data
from ._boxes import FORMATS, anywhere, areas, clipped, from_corners, hull, in_pixels

SIZE = (30, 50)
WINDOW = (14, 22)
VARIANCE = [0.1, 0.2, 0.3, 0.4]


def written(shares: np.ndarray, form: str = "xyxy") -> np.ndarray:
    return from_corners(in_pixels(shares, SIZE), form, SIZE)


def convert(x: Any, source: str, target: str) -> Any:
    """Bare boxes, and a dict of them with the names in capitals."""
    change, boxes = keras.utils.bounding_boxes.convert_format, written(x, source)
    size = SIZE if "rel" in source + target else ()
    in_dict = change({"boxes": boxes[0]}, source.upper(), target.upper(), *size)
    return [change(boxes, source, target, *size), in_dict["boxes"]]


def clip(x: Any, form: str, labelled: bool, through: Any) -> Any:
    data = {"boxes": from_corners(in_pixels(x, SIZE) - 8, form, WINDOW)}
    if labelled:
        data["labels"] = np.ones(x.shape[:-1], "int32").cumsum(-1, "int32")

    def change(data: Any) -> Any:
        data = keras.tree.map_structure(as_tensor, data)
        return keras.utils.bounding_boxes.clip_to_image_size(data, *WINDOW, form)

    result = through(change, data)
    return [result[key] for key in sorted(result)]


def as_tensor(x: Any) -> Any:
    return keras.ops.convert_to_tensor(x) if isinstance(x, np.ndarray) else x


def _clipped(x: np.ndarray, form: str, labelled: bool) -> list[np.ndarray]:
    boxes = clipped(written(x) - 8, WINDOW)
    labels = np.where(areas(boxes) > 0, np.arange(x.shape[-2]) + 1, -1)
    return [from_corners(boxes, form, WINDOW), labels][: 1 + labelled]


def crop(x: Any, through: Any) -> Any:
    return through(lambda boxes: keras.utils.bounding_boxes.crop(boxes, 5, 9, *WINDOW), written(x))


def pad(x: Any, through: Any) -> Any:
    return through(lambda boxes: keras.utils.bounding_boxes.pad(boxes, 5, 9), written(x))


def _amounts(amount: np.ndarray, moves: str) -> dict[str, np.ndarray]:
    units = {"angle": 60, "translate_x": 0.3, "translate_y": 0.2, "shear_x": 25, "shear_y": 15}
    found = {name: amount * unit * moves.count(name) for name, unit in units.items()}
    return found | {"scale": 1 + amount * moves.count("scale")}


def affine(x: Any, amount: Any, moves: str, centre: Any, through: Any) -> Any:
    def change(data: Any) -> Any:
        return keras.utils.bounding_boxes.affine_transform(
            **keras.tree.map_structure(as_tensor, data),
            height=SIZE[0],
            width=SIZE[1],
            center_x=centre and centre[0],
            center_y=centre and centre[1],
        )

    return through(change, {"boxes": written(x), **_amounts(amount, moves)})


def _affine(x: np.ndarray, amount: np.ndarray, moves: str, centre: Any) -> np.ndarray:
    """Shifts, rotates counter-clockwise, shears and scales. Sides run between pixels' centres."""
    sides, rows = np.array(SIZE[::-1]) - 1, []
    middle = sides * (centre or 0.5)
    for boxes, each in zip(written(x), amount, strict=True):
        by = _amounts(each, moves)
        turn, across, down = np.radians([by["angle"], by["shear_x"], by["shear_y"]])
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        shear = np.array([[1, np.tan(across)], [0, 1]]) @ [[1, 0], [np.tan(down), 1]]
        linear = by["scale"] * shear @ rotation
        shift = middle + linear @ (sides * [by["translate_x"], by["translate_y"]] - middle)
        rows.append(hull(boxes, np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])))
    return np.array(rows)


def _deltas(x: np.ndarray, other: np.ndarray, encoding: str, scaled: bool) -> np.ndarray:
    boxes, anchors = written(x, encoding), written(other, encoding)
    offsets = (boxes[..., :2] - anchors[..., :2]) / anchors[..., 2:]
    deltas = np.concatenate([offsets, np.log(boxes[..., 2:] / anchors[..., 2:])], axis=-1)
    return (deltas / (VARIANCE if scaled else 1)).astype(x.dtype)


def deltas(x: Any, other: Any, forms: Any, encoding: str, scaled: bool) -> Any:
    """Encodes boxes, and decodes the true deltas, bare and as a level of a pyramid."""
    anchors, true = written(other, forms[0]), as_tensor(_deltas(x, other, encoding, scaled))
    shape = (*SIZE, 3) if "rel" in "".join(forms) else None
    args = (*forms, encoding, VARIANCE if scaled else None, shape)
    decode = keras.utils.bounding_boxes.decode_deltas_to_boxes
    return [
        keras.utils.bounding_boxes.encode_box_to_deltas(anchors, written(x, forms[1]), *args),
        decode(anchors, true, *args),
        decode({"P3": anchors}, {"P3": true}, *args)["P3"],
    ]


def _overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    ends = np.maximum(one, other)[..., :2], np.minimum(one, other)[..., 2:]
    shared = areas(np.concatenate(ends, axis=-1))
    return shared / (areas(one) + areas(other) - shared)


def _sets(x: np.ndarray, other: np.ndarray, ranks: Any, mask_val: Any) -> list[np.ndarray]:
    """The first box of one set and the last of the other are padding, if that is masked."""
    x, other = x.copy(), other[:, 1:].copy()
    if mask_val is not None:
        x[:, 0] = other[:, -1] = [-0.4, -0.4, -0.2, -0.2]
    return [boxes if rank == 3 else boxes[0] for boxes, rank in zip((x, other), ranks, strict=True)]


def iou(x: Any, other: Any, form: str, ranks: Any, mask_val: Any) -> Any:
    one, two = (written(boxes, form) for boxes in _sets(x, other, ranks, mask_val))
    masking = {} if mask_val is None else {"use_masking": True, "mask_val": mask_val}
    shape = (*SIZE, 3) if "rel" in form else None
    return keras.utils.bounding_boxes.compute_iou(one, two, form, image_shape=shape, **masking)


def _iou(x: np.ndarray, other: np.ndarray, ranks: Any, mask_val: Any) -> np.ndarray:
    one, two = map(written, _sets(x, other, ranks, mask_val))
    table = _overlap(one[..., :, None, :], two[..., None, :, :])
    if mask_val is not None:
        table[..., 0, :] = table[..., -1] = mask_val
    return table


def ciou(x: Any, other: Any, form: str) -> Any:
    shape = None if form == "xyxy" else (*SIZE, 3)
    one, two = written(x, form), written(other, form)
    return keras.utils.bounding_boxes.compute_ciou(one, two, form, shape)


def _ciou(x: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Zheng et al., "Distance-IoU Loss", 2020."""
    one, two = written(x), written(other)
    a, b = written(x, "center_xywh"), written(other, "center_xywh")
    around = np.maximum(one, two)[..., 2:] - np.minimum(one, two)[..., :2]
    apart = np.square(a - b)[..., :2].sum(-1) / np.square(around).sum(-1)
    slant = np.arctan2(a[..., 2], a[..., 3]) - np.arctan2(b[..., 2], b[..., 3])
    aspect, shared = (2 * slant / np.pi) ** 2, _overlap(one, two)
    return shared - apart - aspect**2 / (1 - shared + aspect)


_BOXES = Tensor(3, 7, 4, values=anywhere)
_ONE, _TWO = {"x": _BOXES}, {"x": _BOXES, "other": _BOXES}
_THROUGH = {"through": functions(at_once, in_tf_data)}
_MOVES = ["angle", "shear_x", "shear_y", "angle&shear_x", "translate_x&translate_y&angle&scale"]

CASES = Table(
    [
        routine(
            convert,
            "convert_boxes",
            _ONE,
            vary={"source": FORMATS, "target": FORMATS},
            formula=lambda x, target: [written(x, target), written(x[0], target)],
            differentiable=False,
        ),
        routine(
            clip,
            "clip_boxes",
            _ONE,
            vary={"form": ["xyxy", "rel_xyxy"], "labelled": [True, False], **_THROUGH},
            formula=_clipped,
            differentiable=False,
        ),
        routine(
            crop,
            "crop_boxes",
            _ONE,
            vary=_THROUGH,
            formula=lambda x: clipped(written(x) - [9, 5, 9, 5], WINDOW),
            differentiable=False,
        ),
        routine(
            pad,
            "pad_boxes",
            _ONE,
            vary=_THROUGH,
            formula=lambda x: written(x) + np.tile([9, 5], 2),
            differentiable=False,
        ),
        routine(
            affine,
            "affine_boxes",
            {**_ONE, "amount": Tensor(3, values=values.uniform(-0.6, 0.9))},
            vary={"moves": _MOVES, "centre": [None, (0.2, 0.7)], **_THROUGH},
            illegal=lambda moves, through: through == "in_tf_data" and moves != _MOVES[-1],
            formula=_affine,
            differentiable=False,
        ),
        routine(
            deltas,
            "box_deltas",
            _TWO,
            vary={
                "forms": [("xyxy", "xywh"), ("rel_yxyx", "center_xywh"), ("yxyx", "rel_xywh")],
                "encoding": ["center_yxhw", "center_xywh"],
                "scaled": [False, True],
            },
            formula=lambda x, other, forms, **args: [
                _deltas(x, other, **args),
                *[written(x, forms[1])] * 2,
            ],
            differentiable=False,
        ),
        routine(
            iou,
            "box_iou",
            _TWO,
            vary={
                "form": ["xyxy", "center_xywh", "rel_yxyx"],
                "ranks": [(3, 3), (2, 2), (3, 2), (2, 3)],
                "mask_val": [None, -3],
            },
            formula=_iou,
            differentiable=False,
        ),
        routine(
            ciou,
            "box_ciou",
            _TWO,
            vary={"form": ["xyxy", "center_yxhw", "rel_xywh"]},
            formula=_ciou,
            differentiable=False,
        ),
    ]
)
