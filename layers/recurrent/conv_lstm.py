"""LSTMs whose products are convolutions. The three ranks share a grid: each case is costly."""

from typing import Any

import numpy as np
from keras import layers

from conformance import Tensor, case

from .._windows import per_axis
from ._definitions import cell, frames, scan
from ._family import DROPOUT, FEATURES, SHAPING, apply, drops, gates, inputs, senseless, start

SIZES = (6, 7, 5)  # Keras needs these to be static.
FILTERS = 2


def _cut(rank: int, **args: Any) -> dict[str, Any]:
    """The arguments, with a tuple cut to one size for each axis."""
    return {name: each[:rank] if isinstance(each, tuple) else each for name, each in args.items()}


def _shapes(rank: int, **args: Any) -> list[tuple[int, ...]]:
    args = _cut(rank, **args)
    kernel = np.zeros((*per_axis(args["kernel_size"], rank), 1, FILTERS))
    return [frames(np.zeros((1, *SIZES[:rank], 1)), kernel, **args).shape[1:]] * 2


def _x(rank: int, mask: bool, initial_state: bool, **args: Any) -> Any:
    states = _shapes(rank, **args) if initial_state else []
    return inputs(Tensor("batch", "steps", *SIZES[:rank], FEATURES), states, mask, initial_state)


def _formula(x: Any, x_mask: Any, weights: Any, training: bool, **args: Any) -> Any:
    if drops(training, **args):
        return None
    given = start(x, x_mask, args["mask"], _shapes(**args))
    output, states = scan(cell("LSTM", iter(weights), **_cut(**args)), *given, **args)
    return (output, *states) if args["return_state"] else output


def _illegal(variant: frozenset[str], training: bool, **args: Any) -> bool:
    strided_and_dilated = args["strides"] != 1 and args["dilation_rate"] != 1
    return strided_and_dilated or senseless(variant, training, **args)


@case(
    x=_x,
    vary={
        "rank": [2, 1, 3],
        "kernel_size": [3, (2, 3, 1)],
        "strides": [1, (2, 1, 3)],
        "padding": ["valid", "same"],
        "dilation_rate": [1, 2],
        "go_backwards": [False, True],
    }
    | gates("LSTM")
    | SHAPING
    | DROPOUT,
    formula=_formula,
    illegal=_illegal,
    random=drops,
    spatial=lambda rank: rank,
    training=True,
)
def conv_lstm(x: Any, rank: int, **args: Any) -> Any:
    return apply(getattr(layers, f"ConvLSTM{rank}D"), x, filters=FILTERS, **_cut(rank, **args))
