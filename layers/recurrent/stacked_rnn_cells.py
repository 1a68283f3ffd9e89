"""Several cells that act as one."""

from collections.abc import Sequence
from typing import Any

from keras import layers

from conformance import Tensor, case

from ._definitions import scan, stack, state_count
from ._family import FEATURES, SHAPING, inputs, senseless, start, unpack

UNITS = (4, 2, 5)


def _shapes(cells: Sequence[str]) -> list[tuple[int]]:
    return [(UNITS[i],) for i, kind in enumerate(cells) for _ in range(state_count(kind))]


def _by_cell(cells: Sequence[str], states: list[Any]) -> list[Any]:
    flat = iter(states)
    return [[next(flat), next(flat)] if state_count(kind) == 2 else next(flat) for kind in cells]


def _x(cells: Sequence[str], mask: bool, initial_state: bool) -> Any:
    return inputs(Tensor("batch", "steps", FEATURES), _shapes(cells), mask, initial_state)


def _formula(x: Any, x_mask: Any, weights: Any, cells: Sequence[str], **args: Any) -> Any:
    given = start(x, x_mask, args["mask"], _shapes(cells))
    output, states = scan(stack(cells, iter(weights)), *given, **args)
    return (output, *_by_cell(cells, states)) if args["return_state"] else output


@case(
    x=_x,
    vary={
        "cells": [("LSTMCell", "LSTMCell"), ("GRUCell", "LSTMCell", "SimpleRNNCell"), ("GRUCell",)],
        "as_list": [False, True],
    }
    | SHAPING,
    formula=_formula,
    illegal=senseless,
    masking=True,
)
def stacked_rnn_cells(
    x: Any, cells: Sequence[str], as_list: bool, mask: bool, initial_state: bool, **args: Any
) -> Any:
    built = [getattr(layers, kind)(UNITS[index]) for index, kind in enumerate(cells)]
    sequence, kept, states = unpack(x, mask)
    given = {"mask": kept} if mask else {}
    if initial_state:
        given["initial_state"] = _by_cell(cells, states)
    return layers.RNN(built if as_list else layers.StackedRNNCells(built), **args)(
        sequence, **given
    )
