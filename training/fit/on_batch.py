"""The `*_on_batch` calls, several in a row: each reports on its own batch alone."""

from typing import Any

import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._model import BATCH_SIZE, REGRESSION, ROWS, compiled, gathered, linear, outcome
from ._reference import in_batches, regression
from ._sources import split


def train_only(model: Any) -> list[Any]:
    return [model.train_on_batch] * 3


def test_only(model: Any) -> list[Any]:
    return [model.test_on_batch] * 3


def in_turn(model: Any) -> list[Any]:
    return [model.train_on_batch, model.test_on_batch, model.train_on_batch]


def in_a_row(
    x: Any, y: Any, w: Any, kernel: Any, bias: Any, calls: Any, weighted: bool, return_dict: bool
) -> Any:
    model = compiled(linear(kernel, bias))
    batches = split((x, y, w) if weighted else (x, y), BATCH_SIZE)
    logs, predictions = [], []
    for call, batch in zip(calls(model), batches, strict=True):
        got = call(*batch, return_dict=return_dict)
        logs.append(got if return_dict else dict(zip(["loss", "mae", "mse"], got, strict=True)))
        predictions.append(model.predict_on_batch(x[:BATCH_SIZE]))
    return {**outcome(gathered(logs), model.weights), "predictions": np.stack(predictions)}


def _in_a_row(x: Any, y: Any, w: Any, kernel: Any, bias: Any, calls: str, weighted: bool) -> Any:
    reference = regression(x, y, w if weighted else None, kernel, bias)
    trains = {"train_only": [True] * 3, "test_only": [False] * 3, "in_turn": [True, False, True]}
    logs, predictions = [], []
    for is_training, rows in zip(trains[calls], in_batches(ROWS, BATCH_SIZE), strict=True):
        logs.append(reference.run([rows], is_training))
        predictions.append(x[:BATCH_SIZE] @ reference.weights[0] + reference.weights[1])
    return {**reference.outcome(logs), "predictions": np.stack(predictions)}


CASES = Table(
    [
        routine(
            in_a_row,
            "on_batch",
            REGRESSION,
            vary={
                "calls": functions(train_only, test_only, in_turn),
                "weighted": [False, True],
                "return_dict": [False, True],
            },
            formula=_in_a_row,
            differentiable=False,
        )
    ]
)
