"""Plain LSTM and GRU layers as ONNX's operators of those names, which are quicker than a loop."""

from typing import Any

import numpy as np

from conformance import Remedy

from ._recurrence import is_recurrent
from ._torch_onnx import RUNNERS, as_onnx, constant, is_one_of, values_of

# For each of ONNX's gates, its place among Keras's.
_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [0, 1, 2]}


def fits(layer: Any) -> bool:
    if not (is_one_of(layer, *_GATES) and is_recurrent(layer)):
        return False
    activations = (layer.cell.activation.__name__, layer.cell.recurrent_activation.__name__)
    return activations == ("tanh", "sigmoid")


def _weights(cell: Any, operator: str) -> list[np.ndarray]:
    def by_gates(values: np.ndarray) -> np.ndarray:
        gates = np.split(values, len(_GATES[operator]), axis=-1)
        return np.concatenate([gates[place] for place in _GATES[operator]], axis=-1)

    kernel, recurrent = (by_gates(values_of(w)) for w in (cell.kernel, cell.recurrent_kernel))
    biases = np.zeros((2, kernel.shape[-1]), kernel.dtype)
    if cell.use_bias:  # Only a GRU with `reset_after` has a second bias.
        given = np.atleast_2d(by_gates(values_of(cell.bias)))
        biases[: len(given)] = given
    return [kernel.T[None], recurrent.T[None], biases.reshape(1, -1)]


def rewrite(layer: Any) -> None:
    import torch

    original, cell, operator = layer.inner_loop, layer.cell, type(layer).__name__
    weights = _weights(cell, operator)
    given = {"linear_before_reset_i": int(cell.reset_after)} if operator == "GRU" else {}

    def compute(steps: Any, *states: Any) -> Any:
        outputs, carried = [], [state[0] for state in states]
        for x in steps:
            output, carried = cell(x, carried, training=False)
            outputs.append(output)
        return torch.stack(outputs)[:, None], *(state[None] for state in carried)

    def write(graph: Any, steps: Any, *states: Any) -> Any:
        lengths = graph.op("prim::Constant")  # An input that is left out.
        lengths.setType(torch._C.OptionalType.ofTensor())
        inputs = [steps, *(constant(graph, each) for each in weights), lengths, *states]
        return graph.op(
            operator, *inputs, outputs=1 + len(states), hidden_size_i=cell.units, **given
        )

    def inner_loop(sequences: Any, initial_state: Any, mask: Any, training: bool = False) -> Any:
        if mask is not None:  # The operators know only padding at the end.
            return original(sequences, initial_state, mask, training)
        steps = (sequences.flip(1) if layer.go_backwards else sequences).transpose(0, 1)
        outputs, *states = as_onnx(compute, write, steps, *(s[None] for s in initial_state))
        return states[0][0], outputs[:, 0].transpose(0, 1), [state[0] for state in states]

    layer.inner_loop = inner_loop


REMEDY = Remedy(
    "recurrent_operators",
    "written as ONNX's LSTM or GRU",
    cures=["onnx-subclassed-recurrent"],
    runners=RUNNERS,
    cases=["recurrent/lstm", "recurrent/gru"],
    fits=fits,
    rewrite=rewrite,
)
