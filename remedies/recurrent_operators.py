"""Plain LSTM and GRU layers as ONNX's operators of those names, which are quicker than a loop."""

from typing import Any

import numpy as np

from conformance import Remedy

from ._frameworks import is_one_of, ops
from ._recurrence import is_recurrent, take_over
from ._trace import ONNX, constant, like, node

# For each of ONNX's gates, its place among Keras's.
_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [0, 1, 2]}


def fits(layer: Any) -> bool:
    if not (is_one_of(layer, *_GATES) and is_recurrent(layer)):
        return False
    activations = (layer.cell.activation.__name__, layer.cell.recurrent_activation.__name__)
    return activations == ("tanh", "sigmoid")


def _weights(cell: Any, operator: str) -> list[np.ndarray]:
    def by_gates(weight: Any) -> np.ndarray:
        gates = np.split(ops.convert_to_numpy(weight), len(_GATES[operator]), axis=-1)
        return np.concatenate([gates[place] for place in _GATES[operator]], axis=-1)

    kernel, recurrent = (by_gates(w) for w in (cell.kernel, cell.recurrent_kernel))
    biases = np.zeros((2, kernel.shape[-1]), kernel.dtype)
    if cell.use_bias:  # Only a GRU with `reset_after` has a second bias.
        given = np.atleast_2d(by_gates(cell.bias))
        biases[: len(given)] = given
    return [kernel.T[None], recurrent.T[None], biases.reshape(1, -1)]


def rewrite(layer: Any) -> None:
    original, cell, operator = layer.inner_loop, layer.cell, type(layer).__name__
    weights = list(map(constant, _weights(cell, operator)))
    given = {"linear_before_reset": int(cell.reset_after)} if operator == "GRU" else {}

    def inner_loop(sequences: Any, initial_state: Any, mask: Any, training: bool = False) -> Any:
        # The operators know only padding at the end, and ONNX Runtime has them only in float32.
        if mask is not None or cell.compute_dtype != "float32":
            return original(sequences, initial_state, mask, training)
        steps = (sequences.flip(1) if layer.go_backwards else sequences).transpose(0, 1)
        states = [state[None] for state in initial_state]
        shapes = [((steps.shape[0], *states[0].shape), steps.dtype), *map(like, states)]
        inputs = [steps, *weights, None, *states]
        outputs, *states = node(operator, inputs, shapes, hidden_size=cell.units, **given)
        return states[0][0], outputs[:, 0].transpose(0, 1), [state[0] for state in states]

    take_over(layer, inner_loop)


REMEDY = Remedy(
    "recurrent_operators",
    "written as ONNX's LSTM or GRU",
    cures=["traced-time-loop", "onnx-subclassed-recurrent"],
    runners=ONNX,
    cases=["recurrent/lstm", "recurrent/gru"],
    fits=fits,
    rewrite=rewrite,
)
