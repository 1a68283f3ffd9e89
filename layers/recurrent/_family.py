"""What the recurrent layers share.

A case's input `x` is the sequence alone, or a list: the sequence, then the `mask` if one is passed,
then each tensor of `initial_state` if that is.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance import Tensor, case, values

from ._definitions import cell, scan, state_count

FEATURES = 3
SHAPING: dict[str, list[Any]] = {
    "return_sequences": [False, True],
    "return_state": [False, True],
    "initial_state": [False, True],
    "mask": [False, True],
}
LOOP = SHAPING | {"go_backwards": [False, True], "zero_output_for_mask": [False, True]}
DROPOUT: dict[str, list[Any]] = {
    "dropout": [0.0, 0.4],
    "recurrent_dropout": [0.0, 0.3],
    "seed": [None, 7],
}
GATED: dict[str, list[Any]] = {"recurrent_activation": ["sigmoid", "tanh"]}
_CELL: dict[str, list[Any]] = {"activation": ["tanh", "relu"], "use_bias": [True, False]}


def inputs(x: Tensor, states: Sequence[Sequence[int]], mask: bool, initial_state: bool) -> Any:
    extras = [Tensor(*x.axes[:2], dtype="bool")] if mask else []
    if initial_state:
        extras += [Tensor(x.axes[0], *shape, values=values.uniform(-1, 1)) for shape in states]
    return [x, *extras] if extras else x


def unpack(x: Any, mask: bool) -> tuple[Any, Any, list[Any]]:
    sequence, *rest = x if isinstance(x, list) else [x]
    return sequence, rest[0] if mask else None, rest[mask:]


def call(layer: Any, x: Any, mask: bool) -> Any:
    sequence, kept, states = unpack(x, mask)
    given = {"mask": kept, "initial_state": states or None}
    return layer(sequence, **{name: value for name, value in given.items() if value is not None})


def apply(layer_class: Any, x: Any, mask: bool, initial_state: bool, **args: Any) -> Any:
    return call(layer_class(**args), x, mask)


def start(x: Any, x_mask: Any, mask: bool, shapes: Sequence[Sequence[int]]) -> tuple[Any, Any, Any]:
    """For a formula: the sequence, its mask from either source, and the first states."""
    sequence, kept, states = unpack(x, mask)
    zeros = [np.zeros((len(sequence), *shape)) for shape in shapes]
    return sequence, kept if mask else unpack(x_mask, False)[0], states or zeros


def senseless(variant: frozenset[str], training: bool, **args: Any) -> bool:
    two_masks = args.get("mask") and variant & {"masked", "mask_consumed"}
    # Without a sequence to pool, `mask_consumed` would be the same case as `masked`.
    nothing_to_pool = "mask_consumed" in variant and not args.get("return_sequences", True)
    # With inputs in the hundreds, one 16-bit rounding flips a gate, and later steps carry that on.
    chaotic = "large" in variant and any("16" in name for name in variant)
    # Training changes only dropout, which need not repeat without a seed.
    idle = training and not (drops(training, **args) and args.get("seed", True))
    return bool(two_masks or nothing_to_pool or chaotic or idle)


def drops(training: bool, **args: Any) -> bool:
    return training and bool(args.get("dropout") or args.get("recurrent_dropout"))


def gates(kind: str) -> dict[str, list[Any]]:
    own = {"reset_after": [True, False]} if "GRU" in kind else {}
    return _CELL | ({} if "Simple" in kind else GATED) | own


def sequence_layer(kind: str, **options: Any) -> Any:
    def x(units: int, mask: bool, initial_state: bool) -> Any:
        states = [(units,)] * state_count(kind)
        return inputs(Tensor("batch", "steps", FEATURES), states, mask, initial_state)

    def formula(x: Any, x_mask: Any, weights: Any, training: bool, **args: Any) -> Any:
        if drops(training, **args):
            return None
        given = start(x, x_mask, args["mask"], [(args["units"],)] * state_count(kind))
        output, states = scan(cell(kind, iter(weights), **args), *given, **args)
        return (output, *states) if args["return_state"] else output

    fused = {} if kind == "SimpleRNN" else {"use_cudnn": ["auto", False]}
    return case(
        x=x,
        vary={"units": [4, 2]} | gates(kind) | LOOP | DROPOUT | fused,
        formula=formula,
        illegal=senseless,
        random=drops,
        masking=True,
        training=True,
        **options,
    )
