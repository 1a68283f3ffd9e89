"""Each kind of recurrent layer with weights that are given as inputs, for routines."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values

from ._definitions import States, both_ways, cell, scan, stack, state_count

KINDS = [
    *("LSTM", "GRU", "SimpleRNN", "Bidirectional", "StackedRNNCells"),
    *("ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D"),
]
BATCH, UNITS = 3, 2
_CELLS = {"Bidirectional": ["LSTM", "LSTM"], "StackedRNNCells": ["GRU", "SimpleRNN"]}


def _space(kind: str) -> tuple[int, ...]:
    return (4, 3, 2)[: int(kind[-2])] if kind.startswith("Conv") else ()


def sequence(kind: str) -> Tensor:
    return Tensor(BATCH, 2, *_space(kind), UNITS)


def weights(kind: str) -> list[Tensor]:
    shapes: list[tuple[int, ...]] = []
    for each in _CELLS.get(kind, [kind]):
        width = UNITS * {"SimpleRNN": 1, "GRU": 3}.get(each, 4)
        kernel = (*[3] * len(_space(kind)), UNITS, width)
        shapes += [kernel, kernel, (2, width) if each == "GRU" else (width,)]
    return [Tensor(*shape, values=values.normal(0, 0.4)) for shape in shapes]


def recurrent(kind: str, **args: Any) -> Any:
    layers = keras.layers
    if kind == "Bidirectional":
        return layers.Bidirectional(layers.LSTM(UNITS, **args))
    if kind == "StackedRNNCells":
        return layers.RNN([layers.GRUCell(UNITS), layers.SimpleRNNCell(UNITS)], **args)
    window = {"kernel_size": 3, "padding": "same"} if kind.startswith("Conv") else {}
    return getattr(layers, kind)(UNITS, **window, **args)


def assign(layer: Any, given: Any) -> None:
    for variable, value in zip(layer.trainable_weights, given, strict=True):
        variable.assign(value)


def run(
    kind: str, x: Any, given: Any, states: States | None = None, **args: Any
) -> tuple[np.ndarray, States]:
    """The output and the last states."""
    source, cells = iter(given), _CELLS.get(kind, [kind])
    count = sum(map(state_count, cells))
    states = states or [np.zeros((BATCH, *_space(kind), UNITS))] * count
    args = {"return_sequences": False, "padding": "same", **args}
    if kind == "StackedRNNCells":
        return scan(stack(cells, source), x, None, states, **args)
    steps = [cell(each, source, **args) for each in cells]
    if kind != "Bidirectional":
        return scan(steps[0], x, None, states, **args)
    outputs, states = both_ways(steps, x, None, states, **args)
    return np.concatenate(outputs, -1), states
