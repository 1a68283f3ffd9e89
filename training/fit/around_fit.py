"""What goes on around the steps of `fit`: a reload, callbacks, and a weight that is not used."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions, saved

from ._model import BATCH_SIZE, RATE, REGRESSION, ROWS, compiled, linear, outcome
from ._reference import Reference, Totals, in_batches, regression, regression_totals
from ._sources import arrays


def saved_twice(model: Any) -> Any:
    return saved(saved(model))


def cloned(model: Any) -> Any:
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    clone.compile_from_config(model.get_compile_config())
    return clone


def copied(x: Any, y: Any, w: Any, kernel: Any, bias: Any, copy: Any, factor: float) -> Any:
    model = copy(compiled(linear(kernel, bias), loss_weights=[factor]))
    run = model.fit(**arrays((x, y, w), BATCH_SIZE), shuffle=False, verbose=0)
    return outcome(run.history, model.weights)


def _copied(x: Any, y: Any, w: Any, kernel: Any, bias: Any, factor: float) -> Any:
    def forward(weights: Any, state: None, rows: np.ndarray, training: bool) -> tuple[Totals, None]:
        totals = regression_totals(x[rows] @ weights[0] + weights[1] - y[rows], w[rows])
        return totals | {"loss": (factor * totals["loss"][0], len(rows))}, None

    reference = Reference(forward, [kernel, bias])
    return reference.outcome([reference.run(in_batches(ROWS, BATCH_SIZE), True)])


def called_back(x: Any, y: Any, w: Any, kernel: Any, bias: Any, initial_epoch: int) -> Any:
    """The rate is zero but in the last of three epochs."""
    model, batches = compiled(linear(kernel, bias)), []
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch: RATE * (epoch == 2)),
        keras.callbacks.LambdaCallback(on_train_batch_begin=lambda n, logs: batches.append(n)),
    ]
    epochs = {"initial_epoch": initial_epoch, "epochs": 3, "callbacks": callbacks}
    run = model.fit(**arrays((x, y, w), BATCH_SIZE), **epochs, shuffle=False, verbose=0)
    del run.history["learning_rate"]
    return {**outcome(run.history, model.weights), "batches": np.array(batches)}


def _called_back(x: Any, y: Any, w: Any, kernel: Any, bias: Any, initial_epoch: int) -> Any:
    reference, batches = regression(x, y, w, kernel, bias), in_batches(ROWS, BATCH_SIZE)
    logs = [reference.run(batches, epoch == 2) for epoch in range(initial_epoch, 3)]
    return {**reference.outcome(logs), "batches": np.tile(np.arange(len(batches)), len(logs))}


class Idle(keras.layers.Layer):
    def build(self, shape: Any) -> None:
        self.unused = self.add_weight((2,), "ones")

    def call(self, x: Any) -> Any:
        return x


def with_idle_weight(x: Any, y: Any, w: Any, kernel: Any, bias: Any) -> Any:
    model = compiled(keras.Sequential([keras.Input((3,)), linear(kernel, bias), Idle()]))
    run = model.fit(**arrays((x, y, w), BATCH_SIZE), shuffle=False, verbose=0)
    return outcome(run.history, model.weights)


def _with_idle_weight(x: Any, y: Any, w: Any, kernel: Any, bias: Any) -> Any:
    reference = regression(x, y, w, kernel, bias)
    reference.weights.append(np.ones(2))
    return reference.outcome([reference.run(in_batches(ROWS, BATCH_SIZE), True)])


CASES = Table(
    [
        routine(
            copied,
            "fit_a_copy",
            REGRESSION,
            vary={"copy": functions(saved, saved_twice, cloned), "factor": [0.4]},
            formula=_copied,
            differentiable=False,
        ),
        routine(
            called_back,
            "fit_callbacks",
            REGRESSION,
            vary={"initial_epoch": [0, 1]},
            formula=_called_back,
            differentiable=False,
        ),
        routine(
            with_idle_weight,
            "fit_idle_weight",
            REGRESSION,
            formula=_with_idle_weight,
            differentiable=False,
        ),
    ]
)
