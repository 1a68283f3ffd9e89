"""Shifts and scales by a mean and a variance, given or learned."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case

SHAPE = (7, 4, 3)
DATA = np.sin(np.arange(np.prod(SHAPE)) ** 2).reshape(SHAPE) * [1, 2, 3] + [0.5, -1, 0]


def _kept(axis: Any) -> set[int]:
    return set() if axis is None else {int(each) % len(SHAPE) for each in np.atleast_1d(axis)}


def _moments(axis: Any, source: str) -> tuple[np.ndarray, np.ndarray]:
    kept = set() if source == "scalars" else _kept(axis)
    others = tuple(set(range(len(SHAPE))) - kept)
    return DATA.mean(others, keepdims=True), DATA.var(others, keepdims=True)


def _formula(x: np.ndarray, axis: Any, source: str, invert: bool) -> np.ndarray:
    mean, variance = _moments(axis, source)
    return x * np.sqrt(variance) + mean if invert else (x - mean) / np.sqrt(variance)


@case(
    x=lambda axis: Tensor("batch", SHAPE[1] if 1 in _kept(axis) else "steps", SHAPE[2]),
    vary={
        "axis": [-1, None, (-1, 1)],
        "source": ["given", "scalars", "array", "batches"],
        "invert": [False, True],
    },
    formula=_formula,
    illegal=lambda axis, source: axis is None and source == "scalars",
    masking=True,
    own_weights=True,
    smoke=True,
)
def normalization(x: KerasTensor, axis: Any, source: str, invert: bool) -> KerasTensor:
    if source in ("given", "scalars"):
        mean, variance = (moment.squeeze().tolist() for moment in _moments(axis, source))
        return layers.Normalization(axis, mean, variance, invert=invert)(x)
    layer = layers.Normalization(axis, invert=invert)
    layer.build(x.shape)
    data = DATA.astype("float32")
    layer.adapt(data if source == "array" else [data[:2], data[2:]])
    return layer(x)


MEAN, VARIANCE = DATA[0], DATA[1] ** 2 + 0.5


@case(
    x=Tensor("batch", SHAPE[1], "width", SHAPE[2]),
    illegal=lambda variant: bool(variant),  # The grid above has the variants.
    formula=lambda x: (x - MEAN[:, None]) / np.sqrt(VARIANCE[:, None]),
    own_weights=True,
)
def normalization_over_separate_axes(x: KerasTensor) -> KerasTensor:
    return layers.Normalization((1, 3), MEAN.tolist(), VARIANCE.tolist())(x)
