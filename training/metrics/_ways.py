"""Ways to take a metric over the same data. `data` holds the arguments of `update_state`."""

from typing import Any

import keras
import numpy as np


def some_rows(data: dict[str, Any], rows: Any) -> dict[str, Any]:
    return {name: x[rows] if np.ndim(x) else x for name, x in data.items()}


def batches(data: dict[str, Any]) -> list[dict[str, Any]]:
    """Two halves, with a single row between them."""
    half = max(len(x) for x in data.values() if np.ndim(x)) // 2
    cuts = [slice(half), slice(half, half + 1), slice(half + 1, None)]
    return [some_rows(data, rows) for rows in cuts]


def at_once(metric: Any, data: dict[str, Any]) -> Any:
    return metric(**data)


def in_batches(metric: Any, data: dict[str, Any]) -> Any:
    for batch in batches(data):
        metric.update_state(**batch)
    return metric.result()


def after_reset(metric: Any, data: dict[str, Any]) -> Any:
    metric(**batches(data)[0])
    metric.reset_state()
    return metric(**data)


def stateless(metric: Any, data: dict[str, Any]) -> Any:
    # This update builds the variables, and leaves values in them that must not be read.
    metric.update_state(**batches(data)[0])
    state = metric.stateless_reset_state()
    for batch in batches(data):
        state = metric.stateless_update_state(state, **batch)
    return metric.stateless_result(state)


def repeated(metric: Any, data: dict[str, Any]) -> Any:
    """Gives no weights, and gives the rows whose weight is 2 a second time."""
    unweighted = {name: x for name, x in data.items() if name != "sample_weight"}
    metric.update_state(**unweighted)
    return metric(**some_rows(unweighted, data["sample_weight"] > 1.5))


def fitted(model: Any, x: Any, y: Any, sample_weight: Any = None, **metrics: Any) -> Any:
    """The history of two epochs, in which the model learns nothing."""
    model.compile(keras.optimizers.SGD(0.0), lambda y, output: keras.ops.mean(output), **metrics)
    steps = {"batch_size": len(x) // 2, "epochs": 2}
    return model.fit(x, y, sample_weight=sample_weight, shuffle=False, verbose=0, **steps).history


def in_fit(metric: Any, data: dict[str, Any]) -> Any:
    # With slopes of 1, this layer has a weight to train and passes its input through.
    model = keras.Sequential([keras.Input(data["y_pred"].shape[1:]), keras.layers.PReLU("ones")])
    weights = data.get("sample_weight")
    given = {"metrics" if weights is None else "weighted_metrics": [metric]}
    return fitted(model, data["y_pred"], data["y_true"], weights, **given)[metric.name][-1]


def in_layer(metric: Any, data: dict[str, Any]) -> Any:
    """A metric that takes no labels gets into `fit` as a part of a layer."""

    class Watched(keras.layers.PReLU):
        def call(self, x: Any) -> Any:
            self.metric.update_state(x)
            return super().call(x)

    x, layer = data["values"], Watched("ones")
    layer.metric = metric
    return fitted(keras.Sequential([keras.Input(x.shape[1:]), layer]), x, x)[metric.name][-1]
