"""A sparse gradient trains as the dense one does. A backend without sparse tensors gets that."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table
from conformance.layers._routines import functions

from ._layers import embedding
from ._optimizers import optimizers, training
from ._ways import pull


def some_rows(values: Any, rows: Any, shape: Any) -> Any:
    """The sum of `values`, each at its row. Keras has no function that makes such a gradient."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return tf.IndexedSlices(tf.constant(values), tf.constant(rows), tf.constant(shape))
    if keras.backend.backend() == "jax":
        from jax.experimental import sparse

        return sparse.BCOO((values, rows[:, None]), shape=shape)
    total = np.zeros(shape, values.dtype)
    np.add.at(total, rows, values)
    return total


def distinct_rows(steps: Any) -> Any:
    def sparse(kernel: Any) -> Any:
        rows = np.flatnonzero(kernel.any(1)).astype("int32")
        return some_rows(kernel[rows], rows, kernel.shape)

    return [[sparse(kernel), bias] for kernel, bias in steps]


def looked_up(optimizer: Any, layer: Any, steps: Any, ids: Any, shares: Any) -> Any:
    """Each batch looks up rows of an embedding, and pulls each by its share of the gradient."""
    model = keras.Sequential([keras.Input((), dtype="int32"), layer])
    model.compile(optimizer, pull)
    y = np.vstack([table[ids] * np.array(shares, "float32")[:, None] for (table,) in steps])
    model.fit(np.array(ids * len(steps), "int32"), y, len(ids), shuffle=False, verbose=0)
    return optimizer, layer


def each_id_once(optimizer: Any, layer: Any, steps: Any) -> Any:
    return looked_up(optimizer, layer, steps, [2, 0, 1], [1, 1, 1])


def one_id_twice(optimizer: Any, layer: Any, steps: Any) -> Any:
    return looked_up(optimizer, layer, steps, [2, 0, 1, 2], [0.25, 1, 1, 0.75])


def repeated_row(steps: Any) -> Any:
    """As when a token occurs twice in a batch."""

    def sparse(kernel: Any) -> Any:
        rows = np.flatnonzero(kernel.any(1)).astype("int32")[[1, 0, 1]]
        return some_rows(
            kernel[rows] * np.array([[0.25], [1], [0.75]], "float32"), rows, kernel.shape
        )

    return [[sparse(kernel), bias] for kernel, bias in steps]


_FORMS = {"draw": ["one_row_zero"], "form": functions(distinct_rows, repeated_row)}
_OPTIONS = {
    "clipnorm": [None, 2.0],
    "clipvalue": [None, 0.8],
    "global_clipnorm": [None, 3.0],
    "weight_decay": [None, 0.2],
    "gradient_accumulation_steps": [None, 2],
    "loss_scale_factor": [None, 48.0],
}

CASES = Table(
    [
        training("sparse_gradients", {"optimizer": optimizers()} | _FORMS),
        training(
            "sparse_options",
            {"optimizer": optimizers("SGD")} | _FORMS | _OPTIONS,
            illegal=lambda **args: sum(args[name] is not None for name in _OPTIONS) > 1,
        ),
        training(
            "embedding_fit",
            {"optimizer": optimizers("Adam", "Adagrad"), "holder": functions(embedding)}
            | {"through": functions(each_id_once, one_id_twice)},
        ),
    ]
)
