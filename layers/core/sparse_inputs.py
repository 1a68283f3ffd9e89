"""A sparse or a ragged input gives what the dense one gives."""

from typing import Any

import keras
import numpy as np
import scipy.sparse

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import COPIES

_MERGES: dict[str, Any] = {
    "Add": np.add,
    "Subtract": np.subtract,
    "Multiply": np.multiply,
    "Average": lambda a, b: (a + b) / 2,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Concatenate": lambda a, b: np.hstack([a, b]),
}


def _half_zeros(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The first column is whole, so that two of these overlap."""
    return rng.normal(size=shape) * ((rng.random(shape) < 0.5) | (np.arange(shape[-1]) == 0))


def from_sparse(x: Any, kernel: Any, layer: str, second: str, copy: Any) -> Any:
    """A `Dense` comes last, which takes either kind of tensor and returns a dense one."""
    inputs = [keras.Input((4,), sparse=True), keras.Input((4,), sparse=second == "sparse")]
    arrays = [scipy.sparse.csr_matrix(x[0]), x[1]]
    if second == "sparse":
        arrays[1] = scipy.sparse.csr_matrix(x[1])
    kind = getattr(keras.layers, layer)
    if second == "none":
        inputs, arrays = inputs[0], arrays[0]
    joined = (kind((4,)) if layer == "Reshape" else kind())(inputs)
    model = copy(keras.Model(inputs, keras.layers.Dense(2, use_bias=False)(joined)))
    model.set_weights([kernel[: joined.shape[-1]]])
    return model.predict(arrays, verbose=0)


def _from_sparse(x: Any, kernel: Any, layer: str) -> Any:
    joined = _MERGES[layer](*x) if layer in _MERGES else x[0]
    return joined @ kernel[: joined.shape[-1]]


def from_ragged(tokens: Any, table: Any, copy: Any) -> Any:
    inputs = keras.Input((None,), dtype="int32", ragged=True)
    model = copy(keras.Model(inputs, keras.layers.Embedding(*table.shape)(inputs)))
    model.set_weights([table])
    # Keras has no function that makes a ragged tensor, and `Input` has refused other backends.
    import tensorflow as tf

    rows = tf.ragged.boolean_mask(tokens, tokens != 0)
    return [model(rows).flat_values, model(rows).row_lengths(), model.output.ragged]


CASES = Table(
    [
        routine(
            from_sparse,
            "sparse_input",
            {"x": [Tensor(3, 4, values=_half_zeros)] * 2, "kernel": Tensor(8, 2)},
            vary={
                "layer": ["Identity", "Flatten", "Reshape", *_MERGES],
                "second": ["none", "sparse", "dense"],
                **COPIES,
            },
            illegal=lambda layer, second: (layer in _MERGES) == (second == "none"),
            formula=_from_sparse,
            about=lambda layer: [layer, "Dense"],
            differentiable=False,
        ),
        routine(
            from_ragged,
            "ragged_input",
            {"tokens": Tensor(4, 5, dtype="int32", values=values.tokens(7)), "table": Tensor(7, 2)},
            vary=COPIES,
            formula=lambda tokens, table: [table[tokens[tokens != 0]], (tokens != 0).sum(1), True],
            about=["Embedding"],
            differentiable=False,
        ),
    ]
)
