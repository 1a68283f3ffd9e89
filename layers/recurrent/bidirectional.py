"""A recurrence in each direction, merged."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import layers

from conformance import Tensor, case

from ._definitions import both_ways, cell, state_count
from ._family import FEATURES, SHAPING, call, drops, inputs, senseless, start

UNITS = 4
MERGES: dict[str | None, Callable[[np.ndarray, np.ndarray], list[np.ndarray]]] = {
    "concat": lambda a, b: [np.concatenate([a, b], axis=-1)],
    "sum": lambda a, b: [a + b],
    "mul": lambda a, b: [a * b],
    "ave": lambda a, b: [(a + b) / 2],
    None: lambda a, b: [a, b],
}


def _backward_units(backward_layer: bool, merge_mode: str | None) -> int:
    """The backward layer gets another width, unless the merge needs equal ones."""
    return 2 if backward_layer and merge_mode in ("concat", None) else UNITS


def _shapes(layer: str, backward_layer: bool, merge_mode: str | None, **_: Any) -> list[tuple[int]]:
    widths = UNITS, _backward_units(backward_layer, merge_mode)
    return [(units,) for units in widths for _ in range(state_count(layer))]


def _x(mask: bool, initial_state: bool, **args: Any) -> Any:
    return inputs(Tensor("batch", "steps", FEATURES), _shapes(**args), mask, initial_state)


def _formula(x: Any, x_mask: Any, weights: Any, training: bool, **args: Any) -> Any:
    if drops(training, **args):
        return None
    source, own = iter(weights), {"activation": "sigmoid"} if args["backward_layer"] else {}
    steps = [cell(args["layer"], source, use_bias=args["use_bias"], **more) for more in ({}, own)]
    outputs, states = both_ways(steps, *start(x, x_mask, args["mask"], _shapes(**args)), **args)
    results = MERGES[args["merge_mode"]](*outputs) + (states if args["return_state"] else [])
    return tuple(results) if len(results) > 1 else results[0]


@case(
    x=_x,
    vary={
        "layer": ["LSTM", "GRU", "SimpleRNN"],
        "merge_mode": list(MERGES),
        "backward_layer": [False, True],
        "use_bias": [True, False],
        "dropout": [0.0, 0.4],
    }
    | SHAPING,
    formula=_formula,
    illegal=senseless,
    random=drops,
    masking=True,
    training=True,
)
def bidirectional(
    x: Any,
    layer: str,
    merge_mode: str | None,
    backward_layer: bool,
    mask: bool,
    initial_state: bool,
    **args: Any,
) -> Any:
    args["seed"] = 7
    kind, backward = getattr(layers, layer), None
    if backward_layer:
        units = _backward_units(backward_layer, merge_mode)
        backward = kind(units, activation="sigmoid", go_backwards=True, **args)
    both = layers.Bidirectional(kind(UNITS, **args), merge_mode, backward_layer=backward)
    return call(both, x, mask)
