"""The loop around a cell, and the two options of every such loop that need static sizes."""

from typing import Any

from keras import layers

from conformance import Tensor, case

from ._definitions import both_ways, cell, scan, state_count
from ._family import FEATURES, LOOP, apply, call, drops, inputs, senseless, start

UNITS = 4
CALLS = 2


def _sequence(kind: str, mask: bool, initial_state: bool) -> Any:
    states = [(UNITS,)] * state_count(kind)
    return inputs(Tensor("batch", "steps", FEATURES), states, mask, initial_state)


def _looped(x: Any, x_mask: Any, weights: Any, kind: str, training: bool, **args: Any) -> Any:
    if drops(training, **args):
        return None
    given = start(x, x_mask, args["mask"], [(UNITS,)] * state_count(kind))
    output, states = scan(cell(kind, iter(weights)), *given, **args)
    return (output, *states) if args["return_state"] else output


@case(
    x=_sequence,
    vary={"kind": ["GRUCell", "LSTMCell"], "dropout": [0.0, 0.4]} | LOOP,
    formula=_looped,
    illegal=senseless,
    random=drops,
    masking=True,
    training=True,
)
def rnn(x: Any, kind: str, dropout: float, **args: Any) -> Any:
    return apply(layers.RNN, x, cell=getattr(layers, kind)(UNITS, dropout=dropout, seed=7), **args)


def _space(kind: str) -> tuple[int, ...]:
    return (2, 6, 3)[: int(kind[-2])] if kind.startswith("Conv") else ()


def _static(kind: str, stateful: bool, unroll: bool, mask: bool) -> Any:
    batch, steps = 5 if stateful else "batch", 4 if unroll else "steps"
    return inputs(Tensor(batch, steps, *_space(kind), FEATURES), [], mask, False)


def _carried(x: Any, x_mask: Any, weights: Any, kind: str, mask: bool, **args: Any) -> Any:
    count = {"Bidirectional": 2, "RNN": 1}.get(kind, state_count(kind))
    sequence, kept, states = start(x, x_mask, mask, [(*_space(kind), UNITS)] * count)
    source, inner = iter(weights), "GRU" if kind in ("Bidirectional", "RNN") else kind
    steps = [cell(inner, source, padding="same") for _ in range(1 + (kind == "Bidirectional"))]
    for _ in range(CALLS if args["stateful"] else 1):
        if kind == "Bidirectional":
            (ahead, back), states = both_ways(steps, sequence, kept, states, **args)
            output = ahead + back
        else:
            output, states = scan(steps[0], sequence, kept, states, **args)
    return (output, *states)


def _needless(variant: frozenset[str], kind: str, **args: Any) -> bool:
    # `Masking` gives an image a mask for each pixel, and these layers take one for each step.
    by_pixel = _space(kind) and variant & {"masked", "mask_consumed"}
    one_way = kind == "Bidirectional" and args["go_backwards"]
    dynamic = not args["unroll"] and not args["stateful"]
    # Documented as unused without sequences, which the other grids check.
    unused = args["zero_output_for_mask"] and not args["return_sequences"]
    return bool(by_pixel or one_way or dynamic or unused) or senseless(variant, False, **args)


@case(
    x=_static,
    vary={
        "kind": [
            *["LSTM", "GRU", "SimpleRNN", "RNN", "Bidirectional"],
            *["ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D"],
        ],
        "unroll": [True, False],
        "stateful": [False, True],
        "return_sequences": [True, False],
        "go_backwards": [False, True],
        "zero_output_for_mask": [False, True],
        "mask": [False, True],
    },
    together=[("kind", "mask"), ("kind", "go_backwards"), ("kind", "stateful")],
    formula=_carried,
    illegal=_needless,
    repeat=lambda stateful: CALLS if stateful else 1,
    masking=True,
)
def static_rnn(x: Any, kind: str, mask: bool, **args: Any) -> Any:
    args["return_state"] = True
    if kind == "RNN":
        layer = layers.RNN(layers.GRUCell(UNITS), **args)
    elif kind == "Bidirectional":
        layer = layers.Bidirectional(layers.GRU(UNITS, **args), merge_mode="sum")
    else:
        window = {"kernel_size": 2, "padding": "same"} if _space(kind) else {}
        layer = getattr(layers, kind)(UNITS, **window, **args)
    return call(layer, x, mask)
