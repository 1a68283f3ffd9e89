"""Regularizers: the penalty of a weight."""

from typing import Any

import keras
import numpy as np

from conformance import Dim, Tensor
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._routines import COPIES, functions, public

_AXES: dict[int, tuple[Any, ...]] = {
    2: (Dim("rows", min=2), Dim("columns", min=2)),
    1: ("rows",),
    4: (2, 3, "rows", "columns"),
}


def called(regularizer: Any, x: Any) -> Any:
    return regularizer(keras.ops.convert_to_tensor(x))


def on_weight(regularizer: Any, x: Any) -> Any:
    layer = keras.Layer()
    layer.add_weight(shape=x.shape, initializer="zeros", regularizer=regularizer).assign(x)
    return layer.losses[0]


def on_activity(regularizer: Any, x: Any) -> Any:
    """Keras divides the penalty of an activity by the size of the batch."""
    layer = keras.layers.Identity(activity_regularizer=regularizer)
    layer(x)
    return layer.losses[0] * x.shape[0]


def penalty(x: Any, make: Any, copy: Any, through: Any, rank: int, **args: Any) -> Any:
    return through(copy(make(**args)), x)


def _sizes(x: np.ndarray, l1: float = 0.0, l2: float = 0.0) -> Any:
    return l1 * np.abs(x).sum() + l2 * np.square(x).sum()


def _overlap(x: np.ndarray, factor: float, mode: str) -> Any:
    """Half the factor, times the sizes of the cosines of distinct vectors, for each pair."""
    vectors = x if mode == "rows" else x.T
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    count = len(units)
    cosines = np.abs(units @ units.T)[~np.eye(count, dtype=bool)]
    return factor / 2 * cosines.sum() / (count * (count - 1) / 2)


def _row(name: str, cls: str, formula: Any, ranks: list[int], **vary: Any) -> Grid:
    ways = {"through": functions(called, on_weight, on_activity), "rank": ranks}
    return routine(
        penalty,
        name,
        {"x": lambda rank: Tensor(*_AXES[rank])},
        vary={"make": public(f"regularizers.{cls}"), **vary, **COPIES, **ways},
        formula=formula,
        about=[f"regularizers.{cls}"],
        differentiable=lambda through: through == "called",
    )


CASES = Table(
    [
        _row("l1", "L1", lambda x, l1: _sizes(x, l1=l1), [*_AXES], l1=[0.01, 0.7]),
        _row("l2", "L2", lambda x, l2: _sizes(x, l2=l2), [*_AXES], l2=[0.01, 0.7]),
        _row("l1_l2", "L1L2", _sizes, [*_AXES], l1=[0.3, 0.0], l2=[0.2, 0.05]),
        _row(
            "orthogonal",
            "OrthogonalRegularizer",
            _overlap,
            [2],
            factor=[0.01, 0.6],
            mode=["rows", "columns"],
        ),
    ]
)
