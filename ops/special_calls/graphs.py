"""Ops as the nodes of a graph: after a round trip of its config or file, and in a `Function`."""

from typing import Any

import keras
import numpy as np
from keras import ops

from conformance import Lazy, Tensor
from conformance.cases.grid import Table, routine
from conformance.layers._routines import as_made, from_config, functions, saved


@keras.saving.register_keras_serializable("operands")
def doubled(x: Any) -> Any:
    return x * 2


def _patches(x: np.ndarray) -> np.ndarray:
    return x.reshape(-1, 2, 2, 2, 3, 1).swapaxes(2, 3).reshape(-1, 2, 2, 6)


# Each op keeps arguments of another kind, or writes its own config.
NODES: dict[str, tuple[Any, Any]] = {
    "sum": (lambda x: ops.sum(x, (1, 3), keepdims=True), lambda x: x.sum((1, 3), keepdims=True)),
    "roll": (lambda x: ops.roll(x, -1, axis=2), lambda x: np.roll(x, -1, 2)),
    "get_item": (lambda x: x[:, 1:, ..., 0], lambda x: x[:, 1:, ..., 0]),
    "scalar_first": (lambda x: 2 - x, lambda x: 2 - x),
    "vectorized_map": (lambda x: ops.vectorized_map(doubled, x), lambda x: x * 2),
    "extract_patches": (lambda x: ops.image.extract_patches(x, (2, 3)), _patches),
    "reconstruct_patches": (
        lambda x: ops.image.reconstruct_patches(ops.image.extract_patches(x, 2, 1), 2, strides=1),
        lambda x: x,
    ),
}


def as_function(model: Any) -> Any:
    return keras.Function(model.input, model.output)


def copied_graph(x: np.ndarray, node: Any, copy: Any) -> Any:
    symbolic = keras.Input(x.shape[1:])
    graph = copy(keras.Model(symbolic, node(symbolic)))
    return graph(ops.convert_to_tensor(x)), np.array(graph.compute_output_shape(x.shape))


def _with_shape(x: np.ndarray, node: str) -> tuple[np.ndarray, np.ndarray]:
    y = NODES[node][1](x)
    return y, np.array(y.shape)


def _node(name: str) -> Lazy:
    return Lazy(name, lambda: NODES[name][0])


CASES = Table(
    [
        routine(
            copied_graph,
            "graph",
            {"x": Tensor(3, 4, 6, 1)},
            vary={
                "node": list(map(_node, NODES)),
                "copy": functions(as_made, from_config, saved, as_function),
            },
            formula=_with_shape,
        )
    ]
)
