"""What other metrics are made of: sums, means, wrapped functions, subclasses, names and masks."""

from typing import Any

import keras
import numpy as np
import scipy.special

from conformance import Tensor
from conformance.cases.values import kept_steps
from conformance.layers._routines import functions, public

from . import _data
from ._data import AXES, dense, pair, signal
from ._table import RANKS, ROWS, WAYS, Row, grid, spread, table, weighted_mean
from ._ways import batches, in_fit, in_layer

_ANY_RANK = {"rank": [2, 3, 1]}


def _values(rank: int) -> Any:
    return {"values": dense(rank, signal(1, 2)), "sample_weight": Tensor(*AXES[rank])}


def _fractions(rank: int = 2) -> Any:
    guess = dense(rank, _data.scores(_data.multi_hot))
    return pair(
        dense(rank, _data.changed(signal(1, 0), scipy.special.expit)), guess, AXES[rank][:-1]
    )


def _huber(y_true: Any, y_pred: Any, delta: float) -> Any:
    return scipy.special.huber(delta, y_true - y_pred).mean(axis=-1)


class Excess(keras.metrics.Metric):
    """The mean label, less the mean sum of a row of predictions. It holds another metric."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = keras.metrics.Mean()
        self.total = self.add_variable(shape=(), initializer="zeros")
        self.rows = self.add_weight(initializer="zeros")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        self.mean.update_state(y_true)
        self.total.assign_add(keras.ops.sum(y_pred))
        self.rows.assign_add(keras.ops.sum(keras.ops.ones_like(y_pred[:, 0])))

    def result(self) -> Any:
        return self.mean.result() - self.total / self.rows


def deserialized(made: Any) -> Any:
    return keras.metrics.deserialize(keras.metrics.serialize(made), {"Excess": Excess})


def measure_subclass(data: Any, way: Any, custom_objects: bool) -> Any:
    return way(deserialized(Excess()) if custom_objects else Excess(), data)


def measure_found(data: Any, identifier: str, form: str) -> Any:
    metric = keras.metrics.get(identifier)
    if form != "name":
        metric = keras.metrics.get(keras.metrics.serialize(metric) if form == "config" else metric)
    return metric(**data)


def measure_masked(data: Any, make: Any, **choices: Any) -> Any:
    """`Masking` masks the steps whose predictions are all 0."""
    metric = make()
    for batch in batches(data):
        metric.update_state(**batch | {"y_pred": keras.layers.Masking()(batch["y_pred"])})
    return metric.result()


def _padded() -> Any:
    def pad(x: np.ndarray) -> Any:
        return x * kept_steps(*x.shape[:2])[..., None]

    data = _fractions(3)
    return data | {"y_pred": dense(3, _data.changed(data["y_pred"].values, pad))}


_ERRORS: dict[tuple[str, ...], Any] = {
    ("MeanSquaredError", "mean_squared_error", "mse", "MSE"): lambda t, p: (t - p) ** 2,
    ("MeanAbsoluteError", "mean_absolute_error", "mae", "MAE"): lambda t, p: abs(t - p),
    ("mape", "MAPE"): lambda t, p: 100 * abs(1 - p / t),
    ("msle", "MSLE"): lambda t, p: np.log((t + 1) / (p + 1)) ** 2,
    ("bce", "BCE"): lambda t, p: -t * np.log(p) - (1 - t) * np.log(1 - p),
}
_NAMED = {name: error for names, error in _ERRORS.items() for name in names}


def _masked_error(y_true: Any, y_pred: Any, w: Any) -> Any:
    errors = abs(y_true - y_pred).mean(axis=-1)
    return weighted_mean(errors, spread(w, errors.shape) * (y_pred.max(axis=-1) > 1e-6))


CASES = table(
    Row(
        "Sum",
        _values,
        lambda values, w: np.sum(values * spread(w, values.shape)),
        _ANY_RANK,
        fit=in_layer,
    ),
    Row("Mean", _values, lambda values: values, _ANY_RANK, averaged=True, fit=in_layer),
    Row(
        "MeanMetricWrapper",
        _fractions,
        _huber,
        {"fn": public("losses.huber"), "delta": [1.0, 0.4], **RANKS},
        averaged=True,
    ),
)
SUBCLASS = grid(
    Row("Metric", _fractions, lambda y_true, y_pred: y_true.mean() - y_pred.sum(axis=1).mean()),
    "",
    measure_subclass,
    {"way": [*WAYS[:4], *functions(in_fit)], "custom_objects": [False, True]},
    rows=ROWS - 1,
    about=["metrics.Metric", "metrics.serialize", "metrics.deserialize"],
)
FOUND = grid(
    Row(
        "Get",
        _fractions,
        lambda y_true, y_pred, identifier: _NAMED[identifier](y_true, y_pred).mean(),
    ),
    "",
    measure_found,
    {"identifier": [*_NAMED], "form": ["name", "config", "object"]},
    illegal=lambda identifier, form: form != "name" and identifier != "MeanSquaredError",
    about=["metrics.get", "metrics.serialize"],
)
# The metrics that wrap a function share this code. Keras promises no masking in the others.
MASKED = grid(
    Row("MeanAbsoluteError", _padded, _masked_error),
    "_masked",
    measure_masked,
    {"make": public("metrics.MeanAbsoluteError"), "weighting": [None, "each", "column", "rows"]},
)
