"""Affine warps. A matrix and a shift say where, as (row, column), an output pixel is read."""

from typing import Any

import numpy as np

from ..image._images import corners

FILLS: dict[str, list[Any]] = {
    "fill_mode": ["reflect", "constant", "wrap", "nearest"],
    "interpolation": ["bilinear", "nearest"],
    "fill_value": [0.0, 90.0, 12.5],
}
FORMS = ("single", "labelled", "rel_xywh")


def idle_fill(fill_mode: str, fill_value: float, **args: Any) -> bool:
    """Whether the fill arguments would test nothing.

    Only `constant` reads the fill value, and with a random factor the rim cannot be predicted.
    """
    drawn = any(isinstance(v, float) for name, v in args.items() if name.endswith("factor"))
    return (fill_mode != "constant" and fill_value != 0) or (drawn and fill_mode != "reflect")


def warp(x: np.ndarray, matrix: Any, shift: Any, args: dict[str, Any]) -> np.ndarray:
    source = np.moveaxis(np.indices(x.shape[1:3]), 0, -1) @ np.transpose(matrix) + shift
    if args["interpolation"] == "nearest":
        source = np.round(source)
    rim = int(np.abs(source).max()) + 2
    mode: Any = {"reflect": "symmetric", "nearest": "edge"}.get(
        args["fill_mode"], args["fill_mode"]
    )
    fill = {"constant_values": args["fill_value"]} if mode == "constant" else {}
    extended = np.pad(x, [(0, 0), (rim, rim), (rim, rim), (0, 0)], mode, **fill)
    first, share = np.floor(source).astype(int) + rim, source % 1
    total = np.zeros(x.shape)
    for corner in np.ndindex(2, 2):
        weight = np.where(corner, share, 1 - share).prod(axis=-1, keepdims=True)
        total += weight * extended[:, first[..., 0] + corner[0], first[..., 1] + corner[1]]
    return total


def about_centre(x: np.ndarray, matrix: Any) -> tuple[Any, np.ndarray]:
    centre = (np.array(x.shape[1:3]) - 1) / 2
    return matrix, centre - np.dot(matrix, centre)


def boxes_match(x: Any, output: Any, form: str, matrix: Any, shift: Any) -> np.ndarray:
    """For each image, whether its boxes enclose the moved ones, to within a pixel."""
    points = corners(x, form)[..., [[1, 0], [1, 2], [3, 0], [3, 2]]]
    moved = np.clip((points - shift) @ np.linalg.inv(matrix).T, 0, x[0].shape[1:3])[..., ::-1]
    hull = np.concatenate([moved.min(axis=-2), moved.max(axis=-2)], axis=-1)
    return np.all(np.abs(corners(output, form) - hull) <= 1, axis=(1, 2))
