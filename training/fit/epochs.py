"""`fit`: which batches it trains on, from each source and however it is compiled."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from . import _sources
from ._model import (
    BATCH_SIZE,
    RATE,
    REGRESSION,
    ROWS,
    by_default,
    compiled,
    eagerly,
    linear,
    outcome,
    with_xla,
    without_xla,
)
from ._reference import in_batches, regression
from ._sources import FINITE, OTHER_ARRAYS, arrays


def two_epochs(
    x: Any, y: Any, w: Any, kernel: Any, bias: Any, source: Any, weighted: bool, calls: int
) -> Any:
    model = compiled(linear(kernel, bias))
    data = (x, y, w) if weighted else (x, y)
    logs: dict[str, list[float]] = {}
    for _ in range(calls):
        run = model.fit(**source(data, BATCH_SIZE), epochs=2 // calls, shuffle=False, verbose=0)
        logs = {name: logs.get(name, []) + new for name, new in run.history.items()}
    return outcome(logs, model.weights)


def _two_epochs(x: Any, y: Any, w: Any, kernel: Any, bias: Any, weighted: bool) -> Any:
    reference = regression(x, y, w if weighted else None, kernel, bias)
    return reference.outcome([reference.run(in_batches(ROWS, BATCH_SIZE), True) for _ in range(2)])


def in_steps(
    x: Any,
    y: Any,
    w: Any,
    kernel: Any,
    bias: Any,
    source: Any,
    mode: Any,
    steps_per_execution: int,
    steps_per_epoch: int | None,
) -> Any:
    model = compiled(linear(kernel, bias), steps_per_execution=steps_per_execution, **mode())
    data = source((x, y, w), 2)
    run = model.fit(**data, epochs=2, steps_per_epoch=steps_per_epoch, shuffle=False, verbose=0)
    return {**outcome(run.history, model.weights), "steps": model.optimizer.iterations.numpy()}


def _in_steps(x: Any, y: Any, w: Any, kernel: Any, bias: Any, steps_per_epoch: int | None) -> Any:
    """An epoch that is cut short leaves the remaining batches to the next one."""
    reference, batches = regression(x, y, w, kernel, bias), in_batches(ROWS, 2)
    steps = steps_per_epoch or len(batches)
    logs = [reference.run((batches * 2)[start : start + steps], True) for start in (0, steps)]
    return {**reference.outcome(logs), "steps": np.array(2 * steps)}


def product(truth: Any, guess: Any) -> Any:
    return keras.ops.sum(truth * guess, axis=-1)


def target(truth: Any, guess: Any) -> Any:
    """Its running mean shows the order of the rows."""
    return truth[:, 0]


def shuffled(x: Any, y: Any, w: Any, kernel: Any, bias: Any, shuffle: bool) -> Any:
    """The loss is linear in the weights, so they end the same in any order of the rows."""
    model = linear(kernel, bias)
    model.compile(keras.optimizers.SGD(RATE), product, metrics=[target])
    means: list[float] = []
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: means.append(float(logs["target"]))
    )
    model.fit(**arrays((x, y, w), 1), epochs=2, shuffle=shuffle, callbacks=[watch], verbose=0)
    first, second = np.reshape(means, (2, -1))
    in_order = np.cumsum(y[:, 0]) / np.arange(1, len(y) + 1)
    changes = [not np.allclose(first, other, atol=1e-4) for other in (in_order, second)]
    return {
        "orders": np.array(1 + sum(changes)),
        "weights": np.concatenate(model.get_weights(), axis=None),
    }


def _shuffled(x: Any, y: Any, w: Any, kernel: Any, bias: Any, shuffle: bool) -> Any:
    pull = 2 * RATE * w[:, None] * y
    return {
        # The rows come in one order, and each shuffled epoch has another.
        "orders": np.array(3 if shuffle else 1),
        "weights": np.concatenate([kernel - x.T @ pull, bias - pull.sum(axis=0)], axis=None),
    }


CASES = Table(
    [
        routine(
            two_epochs,
            "fit",
            REGRESSION,
            vary={"source": functions(*FINITE), "weighted": [False, True], "calls": [1, 2]},
            # A generator is used up after one epoch.
            illegal=lambda source, calls: source == "generator" and calls == 1,
            formula=_two_epochs,
            differentiable=False,
        ),
        routine(
            two_epochs,
            "fit_other_arrays",
            REGRESSION,
            vary={"source": functions(*OTHER_ARRAYS), "weighted": [True], "calls": [1]},
            formula=_two_epochs,
            differentiable=False,
        ),
        routine(
            in_steps,
            "fit_steps",
            REGRESSION,
            vary={
                "source": functions(arrays, _sources.tf_data, _sources.endless_generator),
                "mode": functions(by_default, eagerly, without_xla, with_xla),
                "steps_per_execution": [1, 2, 3],
                "steps_per_epoch": [None, 3, 2],
            },
            illegal=lambda source, steps_per_epoch: "endless" in source and not steps_per_epoch,
            formula=_in_steps,
            differentiable=False,
        ),
        routine(
            shuffled,
            "fit_shuffle",
            REGRESSION,
            vary={"shuffle": [True, False]},
            formula=_shuffled,
            differentiable=False,
        ),
    ]
)
