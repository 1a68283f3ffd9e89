"""What a model adds to its loss, and what it leaves out: penalties, masks and weights of steps."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._calls import evaluate, expected_logs, fit
from ._model import BATCH_SIZE, PARAMETERS, REGRESSION, ROWS, compiled, linear, outcome
from ._reference import Reference, Totals, regression_totals


class AddsLosses(keras.Layer):
    def call(self, x: Any, training: bool = False) -> Any:
        self.add_loss(0.2 * keras.ops.mean(keras.ops.square(x)))
        if training:
            self.add_loss(0.1 * keras.ops.sum(keras.ops.square(x[0])))
        return x


def regularized(kernel: Any, bias: Any) -> Any:
    l2 = keras.regularizers.L2
    args = {"kernel_regularizer": l2(0.3), "bias_regularizer": l2(0.7)}
    return linear(kernel, bias, activity_regularizer=l2(0.1), **args)


def with_add_loss(kernel: Any, bias: Any) -> Any:
    return keras.Sequential([keras.Input((3,)), linear(kernel, bias), AddsLosses()])


def penalized(x: Any, y: Any, w: Any, kernel: Any, bias: Any, model: Any, call: Any) -> Any:
    model = compiled(model(kernel, bias))
    return outcome(call(model, (x, y, w), BATCH_SIZE), model.weights)


def _penalized(x: Any, y: Any, w: Any, kernel: Any, bias: Any, model: str, call: str) -> Any:
    """Sample weights leave a penalty alone. That of an activity is divided by the batch's size."""

    def forward(weights: Any, state: None, rows: np.ndarray, training: bool) -> tuple[Totals, None]:
        guess = x[rows] @ weights[0] + weights[1]
        if model == "regularized":
            of_weights = 0.3 * np.sum(weights[0] ** 2) + 0.7 * np.sum(weights[1] ** 2)
            penalty = of_weights + 0.1 * np.sum(guess**2) / len(rows)
        else:
            penalty = 0.2 * np.mean(guess**2) + training * 0.1 * np.sum(guess[0] ** 2)
        totals = regression_totals(guess - y[rows], w[rows])
        return {**totals, "loss": (totals["loss"][0] + penalty * len(rows), len(rows))}, None

    reference = Reference(forward, [kernel, bias])
    return reference.outcome(expected_logs(reference, call, ROWS, BATCH_SIZE))


def kept_steps() -> Any:
    return np.arange(5) < np.array([5, 2, 3, 1])[:, None]


def on_sequences(x: Any, y: Any, w: Any, kernel: Any, bias: Any, masked: bool, call: Any) -> Any:
    first = keras.layers.Masking() if masked else keras.layers.Identity()
    model = compiled(keras.Sequential([keras.Input((5, 3)), first, keras.layers.Dense(2)]))
    model.set_weights([kernel, bias])
    return outcome(call(model, (x * kept_steps()[..., None], y, w), 2), model.weights)


def _on_sequences(x: Any, y: Any, w: Any, kernel: Any, bias: Any, masked: bool, call: str) -> Any:
    """A batch's loss is the mean over its kept steps. An epoch's weighs each batch by its rows."""
    x, counted = x * kept_steps()[..., None], kept_steps() | (not masked)

    def forward(weights: Any, state: None, rows: np.ndarray, training: bool) -> tuple[Totals, None]:
        errors = x[rows] @ weights[0] + weights[1] - y[rows]
        totals = regression_totals(errors[counted[rows]], w[rows][counted[rows]])
        return {**totals, "loss": (np.divide(*totals["loss"]) * len(rows), len(rows))}, None

    reference = Reference(forward, [kernel, bias])
    return reference.outcome(expected_logs(reference, call, len(x), 2))


CASES = Table(
    [
        routine(
            penalized,
            "penalties",
            REGRESSION,
            vary={"model": functions(regularized, with_add_loss), "call": functions(fit, evaluate)},
            formula=_penalized,
            differentiable=False,
        ),
        routine(
            on_sequences,
            "sequences",
            {
                "x": Tensor(4, 5, 3),
                "y": Tensor(4, 5, 2),
                "w": Tensor(4, 5, values=values.uniform(0.2, 2)),
                **PARAMETERS,
            },
            vary={"masked": [False, True], "call": functions(fit, evaluate)},
            formula=_on_sequences,
            differentiable=False,
        ),
    ]
)
