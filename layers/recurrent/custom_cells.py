"""Cells of one's own, which state no more than the loop requires."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine


class Leaky(keras.Layer):
    """It has no `output_size`, no `get_initial_state` and no `training` argument."""

    def __init__(self, state_size: Any) -> None:
        super().__init__()
        self.state_size = state_size

    def call(self, x: Any, states: Any) -> Any:
        new = [keras.ops.tanh(x + (i + 1) / 2 * state) for i, state in enumerate(states)]
        return sum(new), new


def looped(x: Any, cells: Any, **args: Any) -> Any:
    made = [Leaky(size) for size in cells]
    layer = keras.layers.RNN(made if len(made) > 1 else made[0], return_state=True, **args)
    declared = keras.tree.flatten(layer(keras.Input(batch_shape=x.shape)))
    return [*keras.tree.flatten(layer(x)), np.concatenate([each.shape for each in declared])]


def _looped(x: Any, cells: Any, return_sequences: bool) -> Any:
    states = [[np.zeros_like(x[:, 0])] * np.size(size) for size in cells]
    outputs = []
    for step in x.swapaxes(0, 1):
        for own in states:
            own[:] = [np.tanh(step + (i + 1) / 2 * state) for i, state in enumerate(own)]
            step = sum(own)
        outputs.append(step)
    results = [np.stack(outputs, 1) if return_sequences else outputs[-1]]
    results += [state for own in states for state in own]
    return [*results, np.concatenate([each.shape for each in results])]


CASES = Table(
    [
        routine(
            looped,
            "custom_cell",
            {"x": Tensor(3, 4, 2)},
            vary={
                # The `state_size` of each cell.
                "cells": [[2], [[2, 2]], [[2], [2, 2]], [[2, 2], [2]], [2, 2]],
                "return_sequences": [False, True],
                "unroll": [False, True],
            },
            formula=_looped,
            about=["RNN", "StackedRNNCells"],
        )
    ]
)
