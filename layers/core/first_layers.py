"""The other ways to state a model's input, and to give an embedding its table and its tokens."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine


def entered(x: Any, kernel: Any, form: str) -> Any:
    """Each form builds the model before any call. Keras warns that some are outdated."""
    layers, tensor = keras.layers, keras.KerasTensor((None, 4))
    first = {
        "tensor": lambda: [layers.InputLayer(input_tensor=tensor, shape=(4,), dtype="float32")],
        "input_shape": lambda: [layers.InputLayer(input_shape=(4,))],
        "batch_input_shape": lambda: [layers.InputLayer(batch_input_shape=(None, 4))],
        "layer_input_shape": lambda: [layers.Identity(input_shape=(4,))],
        "layer_input_dim": lambda: [layers.Identity(input_dim=4)],
    }[form]()
    model = keras.Sequential([*first, layers.Dense(2, use_bias=False)])
    model.set_weights([kernel])
    return [model(x), model.input_shape == (None, 4)]


def looked_up(tokens: Any, table: Any, listed: bool, dtype: str) -> Any:
    layer = keras.layers.Embedding(*table.shape, weights=[table] if listed else table)
    return layer(tokens.astype(dtype))


CASES = Table(
    [
        routine(
            entered,
            "stated_input",
            {"x": Tensor(3, 4), "kernel": Tensor(4, 2)},
            vary={
                "form": [
                    *("tensor", "input_shape", "batch_input_shape"),
                    *("layer_input_shape", "layer_input_dim"),
                ]
            },
            formula=lambda x, kernel: [x @ kernel, True],
            about=["InputLayer"],
            differentiable=False,  # No gradient flows through the assignment of a weight.
        ),
        routine(
            looked_up,
            "given_table",
            {"tokens": Tensor(3, 5, dtype="int32", values=values.tokens(7)), "table": Tensor(7, 2)},
            vary={"listed": [True, False], "dtype": ["int32", "int64", "uint8", "float32"]},
            formula=lambda tokens, table: np.take(table, tokens, 0),
            about=["Embedding"],
            differentiable=False,
        ),
    ]
)
