"""Resizing as two matrices of weights, with pixel centres at half-integers."""

from collections.abc import Sequence

import numpy as np

# The last two crop and pad each axis to an odd size within an even one. Dividing by a power of two,
# 3 or 5 and multiplying back is exact, so rounding cannot decide which pixel is the nearest.
TARGETS = [(4, 8), (16, 4), (3, 5), (5, 4)]


def _kernel(gap: np.ndarray, interpolation: str) -> np.ndarray:
    if interpolation == "bilinear":
        return np.maximum(1 - gap, 0)
    if interpolation == "bicubic":  # Keys's cubic, with a = -1/2.
        inner, outer = np.polyval([1.5, -2.5, 0, 1], gap), np.polyval([-0.5, 2.5, -4, 2], gap)
        return np.select([gap < 1, gap < 2], [inner, outer])
    lobes = {"lanczos3": 3, "lanczos5": 5}[interpolation]
    return np.sinc(gap) * np.sinc(gap / lobes) * (gap < lobes)


def _weights(old: int, new: int, interpolation: str, antialias: bool) -> np.ndarray:
    centres = (np.arange(new) + 0.5) * old / new
    if interpolation == "nearest":
        return np.eye(old)[centres.astype(int)]
    stretch = max(old / new, 1) if antialias else 1
    weights = _kernel(np.abs(centres[:, None] - np.arange(old) - 0.5) / stretch, interpolation)
    return weights / weights.sum(axis=1, keepdims=True)


def resize(
    x: np.ndarray, size: Sequence[int], interpolation: str = "bilinear", antialias: bool = False
) -> np.ndarray:
    rows = _weights(x.shape[1], size[0], interpolation, antialias)
    columns = _weights(x.shape[2], size[1], interpolation, antialias)
    return np.einsum("ih,jw,bhwc->bijc", rows, columns, x, optimize=True)


def centre(x: np.ndarray, size: Sequence[int]) -> np.ndarray:
    top, left = (x.shape[1] - size[0]) // 2, (x.shape[2] - size[1]) // 2
    return x[:, top : top + size[0], left : left + size[1]]


def _matching(x: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """The height that gives the width of `x` the aspect ratio of `size`, and the converse."""
    return np.array([x.shape[2] * size[0] // size[1], x.shape[1] * size[1] // size[0]])


def crop_to_ratio(x: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return centre(x, np.clip(_matching(x, size), 1, x.shape[1:3]).tolist())


def pad_to_ratio(x: np.ndarray, size: Sequence[int], fill: float) -> np.ndarray:
    rows, columns = np.maximum(_matching(x, size) - x.shape[1:3], 0) // 2
    return np.pad(x, [(0, 0), (rows, rows), (columns, columns), (0, 0)], constant_values=fill)
