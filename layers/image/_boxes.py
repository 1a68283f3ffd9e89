"""The formats of bounding boxes. Corners are left, top, right and bottom, in pixels."""

from typing import Any

import numpy as np

FORMATS = [
    *("xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw"),
    *("rel_xyxy", "rel_yxyx", "rel_xywh", "rel_center_xywh"),
]


def anywhere(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Corners as shares of the image's sides."""
    start = rng.uniform(0.05, 0.6, (*shape[:-1], 2))
    return np.concatenate([start, start + rng.uniform(0.1, 0.35, start.shape)], axis=-1)


def in_pixels(shares: np.ndarray, size: Any) -> np.ndarray:
    return (shares * np.tile(size[::-1], 2)).astype(shares.dtype)


def from_corners(corners: np.ndarray, form: str, size: Any) -> np.ndarray:
    boxes = corners / np.tile(size[::-1], 2) if "rel" in form else corners
    first, second = boxes[..., :2], boxes[..., 2:]
    if form.endswith(("wh", "hw")):
        first, second = (first + second) / 2 if "center" in form else first, second - first
    if form.endswith(("yx", "hw")):
        first, second = first[..., ::-1], second[..., ::-1]
    return np.concatenate([first, second], axis=-1).astype(corners.dtype)


def to_corners(boxes: np.ndarray, form: str, size: Any) -> np.ndarray:
    """Every format is a linear map of the corners."""
    return boxes @ np.linalg.inv(from_corners(np.eye(4), form, size))


def clipped(corners: np.ndarray, size: Any) -> np.ndarray:
    return np.clip(corners, 0, np.tile(size[::-1], 2))


def areas(corners: np.ndarray) -> np.ndarray:
    return np.maximum(corners[..., 2:] - corners[..., :2], 0).prod(axis=-1)


def hull(corners: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The boxes around those that a projective map of (x, y, 1) has moved."""
    points = corners[..., [[0, 1], [0, 3], [2, 1], [2, 3]]]
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    moved = moved[..., :2] / moved[..., 2:]
    return np.concatenate([moved.min(axis=-2), moved.max(axis=-2)], axis=-1)
