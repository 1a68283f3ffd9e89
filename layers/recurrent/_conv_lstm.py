"""What the LSTMs whose products are convolutions share."""

from functools import partial
from typing import Any

import numpy as np

from conformance import Dim, Tensor, case

from .._windows import per_axis, uneven
from ._definitions import cell, frames, scan
from ._family import DROPOUT, FEATURES, SHAPING, drops, gates, inputs, senseless, start

SIZES = (6, 7, 5)  # Keras needs these to be static.
FILTERS = 2


def _shapes(rank: int, **args: Any) -> list[tuple[int, ...]]:
    kernel = np.zeros((*per_axis(args["kernel_size"], rank), 1, FILTERS))
    return [frames(np.zeros((1, *SIZES[:rank], 1)), kernel, **args).shape[1:]] * 2


def _x(rank: int, mask: bool, initial_state: bool, variant: frozenset[str], **args: Any) -> Any:
    # Keras has TensorFlow compile each channels_first convolution anew: eight times a step.
    steps = Dim("steps", max=3 if any("channels_first" in name for name in variant) else None)
    states = _shapes(rank, **args) if initial_state else []
    return inputs(Tensor("batch", steps, *SIZES[:rank], FEATURES), states, mask, initial_state)


def _formula(x: Any, x_mask: Any, weights: Any, training: bool, **args: Any) -> Any:
    if drops(training, **args):
        return None
    given = start(x, x_mask, args["mask"], _shapes(**args))
    output, states = scan(cell("LSTM", iter(weights), **args), *given, **args)
    return (output, *states) if args["return_state"] else output


def _illegal(variant: frozenset[str], training: bool, **args: Any) -> bool:
    strided_and_dilated = args["strides"] != 1 and args["dilation_rate"] != 1
    return strided_and_dilated or senseless(variant, training, **args)


def conv_lstm(rank: int) -> Any:
    geometry: dict[str, list[Any]] = {
        "kernel_size": [3, uneven(rank, 2, 3, 1)],
        "strides": [1, uneven(rank, 2, 1, 3)],
        "padding": ["valid", "same"],
        "dilation_rate": [1, 2],
        "go_backwards": [False, True],
    }
    return case(
        x=partial(_x, rank),
        vary=geometry | gates("LSTM") | SHAPING | DROPOUT,
        formula=partial(_formula, rank=rank),
        illegal=_illegal,
        random=drops,
        spatial=rank,
        training=True,
    )
