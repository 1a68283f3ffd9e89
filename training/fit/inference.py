"""`evaluate` and `predict`, from each source."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._model import REGRESSION, ROWS, compiled, linear, outcome
from ._reference import in_batches, regression
from ._sources import FINITE, OTHER_ARRAYS


def infer(
    x: Any,
    y: Any,
    w: Any,
    kernel: Any,
    bias: Any,
    source: Any,
    steps_per_execution: int,
    steps: int | None,
) -> Any:
    model = compiled(linear(kernel, bias), steps_per_execution=steps_per_execution)
    logs = model.evaluate(**source((x, y, w), 2), steps=steps, return_dict=True, verbose=0)
    predictions = model.predict(**source((x,), 2), steps=steps, verbose=0)
    return {**outcome(logs, model.weights), "predictions": predictions}


def _infer(x: Any, y: Any, w: Any, kernel: Any, bias: Any, steps: int | None) -> Any:
    reference, batches = regression(x, y, w, kernel, bias), in_batches(ROWS, 2)[:steps]
    predictions = x[np.concatenate(batches)] @ kernel + bias
    return {**reference.outcome([reference.run(batches, False)]), "predictions": predictions}


def listed(x: Any, y: Any, w: Any, kernel: Any, bias: Any, outputs: int, weighted: str) -> Any:
    """Keras promises the order of `compile` for the metrics, and none for each output's loss."""
    inputs = keras.Input((3,))
    heads = [keras.layers.Dense(2, name=name)(inputs) for name in ["width", "angle"][:outputs]]
    model = keras.Model(inputs, heads if outputs > 1 else heads[0])
    model.set_weights([kernel, bias, -kernel, bias][: 2 * outputs])
    metrics = {"metrics": [["mse", "mae"]] * outputs, "weighted_metrics": [[weighted]] * outputs}
    model.compile("sgd", ["huber"] * outputs, **metrics)
    data = {"x": x, "y": [y] * outputs if outputs > 1 else y, "sample_weight": w, "verbose": 0}
    named = model.evaluate(**data, return_dict=True)
    losses = [value for name, value in named.items() if name.endswith("loss")]
    return np.array([value for value in model.evaluate(**data) if value not in losses])


def _listed(x: Any, y: Any, w: Any, kernel: Any, bias: Any, outputs: int, weighted: str) -> Any:
    sizes = [np.abs(sign * x @ kernel + bias - y) for sign in (1, -1)[:outputs]]
    plain = [np.mean(size**power) for size in sizes for power in (2, 1)]
    power = 1 if weighted == "mae" else 2
    means = [np.average((size**power).mean(axis=1), weights=w) for size in sizes]
    return np.array(plain + [mean ** (1 / power) for mean in means])


CASES = Table(
    [
        routine(
            infer,
            "evaluate_and_predict",
            REGRESSION,
            vary={"source": functions(*FINITE), "steps_per_execution": [1, 4], "steps": [None, 4]},
            formula=_infer,
            differentiable=False,
        ),
        routine(
            infer,
            "evaluate_other_arrays",
            REGRESSION,
            vary={"source": functions(*OTHER_ARRAYS), "steps_per_execution": [1], "steps": [None]},
            formula=_infer,
            differentiable=False,
        ),
        routine(
            listed,
            "evaluate_as_list",
            REGRESSION,
            vary={"outputs": [1, 2], "weighted": ["root_mean_squared_error", "mae"]},
            formula=_listed,
            differentiable=False,
        ),
    ]
)
