"""Frozen weights, and the moving statistics of a `BatchNormalization`."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._calls import expected_logs, fit, train_on_batch
from ._model import BATCH_SIZE, REGRESSION, compiled, linear, outcome
from ._reference import Reference, Totals, regression_totals

# Each has the places of its weights among the kernel, the bias, gamma and beta.
_FROZEN = {"nothing": (), "block": (0, 1), "normalization": (2, 3), "kernel": (0,)}


def partly_frozen(x: Any, y: Any, w: Any, kernel: Any, bias: Any, frozen: str, call: Any) -> Any:
    """Trains with a part frozen, then thaws it, compiles again and trains on."""
    block = linear(kernel, bias)
    normalization = keras.layers.BatchNormalization(momentum=0.7, epsilon=0.1)
    model = keras.Sequential([keras.Input((3,)), block, normalization])
    variables = [*block.weights, *normalization.weights]
    parts = {"block": block, "normalization": normalization, "kernel": variables[0]}
    outcomes = []
    for trainable in [False, True] if frozen in parts else [True]:
        parts.get(frozen, model).trainable = trainable
        logs = call(compiled(model), (x[:8], y[:8], w[:8]), BATCH_SIZE)
        outcomes.append(outcome(logs, variables))
    return {"outcomes": outcomes, "predictions": model.predict_on_batch(x)}


def _partly_frozen(x: Any, y: Any, w: Any, kernel: Any, bias: Any, frozen: str, call: str) -> Any:
    def guess(weights: Any, moving: Any, inputs: np.ndarray, adapts: bool) -> Any:
        hidden = inputs @ weights[0] + weights[1]
        statistics = np.stack([hidden.mean(axis=0), hidden.var(axis=0)]) if adapts else moving
        scaled = (hidden - statistics[0]) / np.sqrt(statistics[1] + 0.1)
        return scaled * weights[2] + weights[3], 0.7 * moving + 0.3 * statistics

    def forward(weights: Any, moving: Any, rows: np.ndarray, training: bool) -> tuple[Totals, Any]:
        # A frozen `BatchNormalization` runs as in inference.
        adapts = reference.frozen != _FROZEN["normalization"]
        guesses, moving = guess(weights, moving, x[rows], adapts)
        return regression_totals(guesses - y[rows], w[rows]), moving

    start = np.stack([np.zeros(2), np.ones(2)])
    reference, outcomes = Reference(forward, [kernel, bias, np.ones(2), np.zeros(2)], start), []
    for places in [_FROZEN[frozen], ()] if _FROZEN[frozen] else [()]:
        reference.frozen = places
        found = reference.outcome(expected_logs(reference, call, 8, BATCH_SIZE))
        outcomes.append({**found, "weights": np.append(found["weights"], reference.state)})
    predictions, _ = guess(reference.weights, reference.state, x, adapts=False)
    return {"outcomes": outcomes, "predictions": predictions}


CASES = Table(
    [
        routine(
            partly_frozen,
            "frozen",
            REGRESSION,
            # Keras warns of unexpected behaviour if `trainable` changes after `compile`.
            vary={"frozen": [*_FROZEN], "call": functions(fit, train_on_batch)},
            formula=_partly_frozen,
            differentiable=False,
        )
    ]
)
