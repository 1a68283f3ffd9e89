"""What the base class keeps for a layer of one's own: weights, losses, metrics and seeds."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import functions


def by_keyword(layer: Any, shape: Any, initializer: Any, dtype: Any, **args: Any) -> Any:
    return layer.add_weight(shape=shape, initializer=initializer, dtype=dtype, **args)


def by_position(layer: Any, shape: Any, initializer: Any, dtype: Any, **args: Any) -> Any:
    return layer.add_weight(shape, initializer, dtype, **args)


def by_alias(layer: Any, shape: Any, initializer: Any, dtype: Any, **args: Any) -> Any:
    return layer.add_variable(shape, initializer, dtype, **args)


def added(x: Any, way: Any, shape: Any, dtype: Any, trainable: bool) -> Any:
    layer, start = keras.Layer(), keras.initializers.Constant(x.item())
    options = {"regularizer": keras.regularizers.L2(0.5), "constraint": "non_neg", "name": "own"}
    weight = way(layer, shape, start, dtype, trainable=trainable, **options)
    layer.build(None)
    counts = [len(layer.trainable_weights), len(layer.non_trainable_weights), layer.count_params()]
    facts = [weight.name == "own", weight.dtype == (dtype or "float32"), bool(weight.constraint)]
    losses = sum(float(loss) for loss in layer.losses)
    return [weight.numpy().astype("float32"), np.array(counts + facts), np.float32(1 + losses)]


def _added(x: Any, shape: Any, trainable: bool) -> Any:
    weight = np.full(shape or (), x.item())
    counts = np.array([trainable, not trainable, weight.size, 1, 1, 1])
    return [weight, counts, 1 + trainable * np.square(weight).sum() / 2]


def _exact(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Every float type holds these, and their squares."""
    return rng.integers(1, 9, shape) / 4


class Keeper(keras.Layer):
    def __init__(self, inner: Any = None) -> None:
        super().__init__()
        self.inner, self.mean = inner, keras.metrics.Mean()
        self.seeds = keras.random.SeedGenerator(1)
        self.total = self.add_weight(initializer="zeros", trainable=False)
        self.calls = self.add_weight(dtype="int32", trainable=False)

    def call(self, x: Any) -> Any:
        self.add_loss(keras.ops.sum(x * x))
        self.mean.update_state(x)
        self.total.assign_add(keras.ops.sum(x))
        self.calls.assign_add(1)
        return self.inner(2 * x) if self.inner else x


def kept(x: Any, depth: int) -> Any:
    """Two calls: the losses are those of the last, and the rest adds up."""
    layer = Keeper()
    for _ in range(depth - 1):
        layer = Keeper(layer)
    layer(keras.KerasTensor(x[0].shape))
    for each in x:
        layer(each)
    lists = [layer.weights, layer.variables, layer.metrics_variables, layer.trainable_variables]
    return {
        "losses": np.sort([keras.ops.convert_to_numpy(loss) for loss in layer.losses]),
        "metrics": keras.ops.stack([metric.result() for metric in layer.metrics]),
        "weights": np.array(layer.get_weights(), "float32"),
        "counts": np.array(list(map(len, lists))),
    }


def _kept(x: Any, depth: int) -> Any:
    factors = 2.0 ** np.arange(depth)
    return {
        "losses": factors**2 * np.square(x[1]).sum(),
        "metrics": factors * np.mean(x),
        "weights": np.ravel([(factor * np.sum(x), 2) for factor in factors]),
        "counts": np.array([2, 3, 2, 0]) * depth,
    }


def deleted(x: Any, trainable: bool) -> Any:
    layer = keras.Layer()
    layer.first, layer.second = (keras.Variable(row, trainable=trainable) for row in x)
    layer.note = "no weight"
    del layer.first, layer.note
    return [*layer.get_weights(), not hasattr(layer, "first") and not hasattr(layer, "note")]


def rematerialized(x: Any, kernel: Any, mode: Any, trains: bool) -> Any:
    """Recomputing to save memory changes no output."""
    with keras.RematScope(mode, output_size_threshold=1, layer_names=["dense", "norm"]):
        dense = keras.layers.Dense(2, "tanh", use_bias=False, name="dense")
        norm = keras.layers.UnitNormalization(name="norm")
        dropout = keras.layers.Dropout(0.0)
    dense.build(x.shape)
    dense.set_weights([kernel])
    return norm(dropout(dense(x), training=trains))


def _rematerialized(x: Any, kernel: Any) -> Any:
    return np.tanh(x @ kernel) / np.linalg.norm(np.tanh(x @ kernel), axis=-1, keepdims=True)


CASES = Table(
    [
        routine(
            added,
            "add_weight",
            {"x": Tensor(1, values=_exact)},
            vary={
                "way": functions(by_keyword, by_position, by_alias),
                "shape": [(2, 3), None, [4]],
                "dtype": [None, "float16"],
                "trainable": [True, False],
            },
            formula=_added,
            differentiable=False,
        ),
        routine(
            kept,
            "custom_state",
            {"x": [Tensor(3, 4)] * 2},
            vary={"depth": [1, 3]},
            formula=_kept,
            differentiable=False,
        ),
        routine(
            deleted,
            "deleted_weight",
            {"x": Tensor(2, 4)},
            vary={"trainable": [True, False]},
            formula=lambda x: [x[1], True],
            differentiable=False,
        ),
        routine(
            rematerialized,
            "rematerialized",
            {"x": Tensor(3, 4), "kernel": Tensor(4, 2)},
            vary={
                "mode": ["full", "activations", "larger_than", "list_of_layers"],
                "trains": [False, True],
            },
            formula=_rematerialized,
            differentiable=False,
        ),
    ]
)
