"""Stateful recurrent models: a batch starts from the state that the one before it left."""

from typing import Any

import keras
import numpy as np
from scipy.special import expit

from conformance import Tensor, values
from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._calls import evaluate, expected_logs, fit
from ._model import compiled, outcome
from ._reference import Reference, Totals, regression_totals

_GATES = {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}
_SMALL = values.normal(0, 0.6)


def carried(x: Any, y: Any, kernel: Any, loop: Any, bias: Any, layer: str, call: Any) -> Any:
    recurrent = getattr(keras.layers, layer)(2, stateful=True)
    model = compiled(keras.Sequential([keras.Input((3, 1), batch_size=2), recurrent]))
    for variable, value in zip(recurrent.cell.weights, [kernel, loop, bias], strict=True):
        variable.assign(value)
    logs = call(model, (x, y), 2)
    predictions = [model.predict(x, batch_size=2, verbose=0), model.predict_on_batch(x[:2])]
    recurrent.reset_state()
    predictions.append(model.predict_on_batch(x[:2]))
    return {**outcome(logs, recurrent.cell.weights), "predictions": np.concatenate(predictions)}


def _step(layer: str, weights: Any, state: Any, x: np.ndarray) -> tuple[Any, Any]:
    """The state is the output and, in an LSTM, the cell."""
    (kernel, loop, bias), (output, cell) = weights, state
    if layer == "GRU":
        new, old = x @ kernel + bias[0], output @ loop + bias[1]
        gates = expit(new + old)
        update, reset = gates[:, :2], gates[:, 2:4]
        return update * output + (1 - update) * np.tanh(new[:, 4:] + reset * old[:, 4:]), cell
    total = x @ kernel + output @ loop + bias
    if layer == "SimpleRNN":
        return np.tanh(total), cell
    gates = expit(total)
    cell = gates[:, 2:4] * cell + gates[:, :2] * np.tanh(total[:, 4:6])
    return gates[:, 6:] * np.tanh(cell), cell


def _carried(x: Any, y: Any, kernel: Any, loop: Any, bias: Any, layer: str, call: str) -> Any:
    """No gradient flows into an earlier batch, and the end of an epoch resets nothing."""

    def after(weights: Any, state: Any, rows: Any) -> Any:
        for inputs in x[rows].swapaxes(0, 1):
            state = _step(layer, weights, state, inputs)
        return state

    def forward(weights: Any, state: Any, rows: np.ndarray, training: bool) -> tuple[Totals, Any]:
        state = after(weights, state, rows)
        return regression_totals(state[0] - y[rows], np.ones(2)), state

    fresh = np.zeros((2, 2, 2))
    reference = Reference(forward, [kernel, loop, bias], fresh)
    logs = expected_logs(reference, call, len(x), 2)
    state, predictions = reference.state, []
    for rows in ([0, 1], [2, 3], [0, 1]):
        state = after(reference.weights, state, rows)
        predictions.append(state[0])
    predictions.append(after(reference.weights, fresh, [0, 1])[0])
    return {**reference.outcome(logs), "predictions": np.concatenate(predictions)}


def _bias(layer: str) -> Tensor:
    """A GRU has a bias for its input and another for its state."""
    return Tensor(*([2, 6] if layer == "GRU" else [2 * _GATES[layer]]), values=_SMALL)


CASES = Table(
    [
        routine(
            carried,
            "stateful",
            {
                "x": Tensor(4, 3, 1),
                "y": Tensor(4, 2),
                "kernel": lambda layer: Tensor(1, 2 * _GATES[layer], values=_SMALL),
                "loop": lambda layer: Tensor(2, 2 * _GATES[layer], values=_SMALL),
                "bias": _bias,
            },
            vary={"layer": [*_GATES], "call": functions(fit, evaluate)},
            formula=_carried,
            differentiable=False,
        )
    ]
)
