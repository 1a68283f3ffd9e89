"""A model in which every output of a layer is unpacked and goes on to a layer of its own."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine

from .._routines import as_made, functions, saved
from ..recurrent import _given
from ..recurrent._given import assign, recurrent


def encoded(x: Any, given: Any, kind: str, return_sequences: bool, copy: Any) -> Any:
    """The states also start a second call, as they start a decoder."""
    inputs = keras.Input(x.shape[1:])
    layer = recurrent(kind, return_state=True, return_sequences=return_sequences)
    output, *states = layer(inputs)
    assign(layer, given)
    every = [output, *states, *layer(inputs, initial_state=states)]
    rows = [keras.layers.Flatten()(each) for each in every]
    joined = keras.layers.Concatenate()(rows)
    return [copy(keras.Model(inputs, joined))(x), np.array([row.shape[1] for row in rows])]


def _encoded(x: Any, given: Any, kind: str, return_sequences: bool) -> Any:
    output, states = _given.run(kind, x, given, return_sequences=return_sequences)
    second, last = _given.run(kind, x, given, states, return_sequences=return_sequences)
    rows = [each.reshape(len(x), -1) for each in (output, *states, second, *last)]
    return [np.concatenate(rows, -1), np.array([row.shape[1] for row in rows])]


CASES = Table(
    [
        routine(
            encoded,
            "unpacked_states",
            {"x": _given.sequence, "given": _given.weights},
            vary={
                "kind": _given.KINDS,
                "return_sequences": [False, True],
                "copy": functions(as_made, saved),
            },
            formula=_encoded,
            about=lambda kind: [kind],
            differentiable=False,  # No gradient flows through the assignment of a weight.
        )
    ]
)
