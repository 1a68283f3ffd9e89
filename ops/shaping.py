"""Moving, joining, cutting and repeating."""

from typing import Any

import numpy as np

from conformance import Dim, Tensor

from ._inputs import AXES, AXIS, CUBE, ONE_AXIS, at_least, several, signed
from ._table import SPECIALS, by_position, listed, op, table

DTYPES = {"input": ["float32", "int32", "bool"]}
RANKS = {"rank": [3, 1, 2]}
PATTERNS = {
    "swap": ("b s c -> c b s", {}),
    "merge": ("b s c -> b (s c)", {}),
    "split": ("b s (h c) -> b h s c", {"h": 2}),
}
EVEN = Dim("steps", min=4, multiple=2)


def _joined(input: str, axis: int | None, other: str = "same") -> list[Tensor]:
    """They differ along the axis that they are joined on."""
    axes: list[Any] = list(CUBE)
    axes[axis or 0] = 3 if axis in (-1, 2) else "others"
    dtype = input if other == "same" else other
    return [signed.tensor(*CUBE, dtype=input), signed.tensor(*axes, dtype=dtype)]


def _rearranged(x: np.ndarray, pattern: str, h: int = 1) -> np.ndarray:
    if "(h c)" in pattern:
        return x.reshape(*x.shape[:2], h, -1).swapaxes(1, 2)
    return x.reshape(len(x), -1) if "(s c)" in pattern else np.moveaxis(x, -1, 0)


def _padded(x: np.ndarray, constant_values: int | None, **args: Any) -> np.ndarray:
    fill: dict[str, Any] = {} if constant_values is None else {"constant_values": constant_values}
    return np.pad(x, **args, **fill)


OPS = table(
    op(
        "reshape",
        signed(),
        DTYPES | {"newshape": [(-1, 2), (-1,), (2, -1, 1), -1]},
        how=by_position,
    ),
    op("ravel", signed(), DTYPES | RANKS),
    op("transpose", signed(), DTYPES | {"axes": [None, (1, 0, 2), (-1, 0, 1)]}),
    op("swapaxes", signed(), {"axis1": [0, -1, 1], "axis2": [1, -2, 2]}),
    op(
        "moveaxis",
        signed(),
        {"source": [0, -1, (0, 1), (-1, 0)], "destination": [-1, 1, (2, 0), (0, -2)]},
        illegal=lambda source, destination: type(source) is not type(destination),
    ),
    op("expand_dims", signed(), {"axis": [0, 2, -1, -3, (0, 2), (-1, 1)]}),
    op(
        "squeeze",
        lambda axis: signed.tensor(3 if axis is None else "batch", 1, 4, 1),
        {"axis": [1, -1, None, (1, 3), (-1, -3)]},
    ),
    op("broadcast_to", signed(3, 1), DTYPES | {"shape": [(3, 4), (2, 3, 5), (3, 1)]}),
    op("flip", signed(), DTYPES | AXES),
    op("fliplr flipud", signed(), {"rank": [3, 2]}),
    op("rot90", signed(), {"k": [1, 2, -1, 4], "axes": [(0, 1), (2, 1), (-1, 0)]}),
    op(
        "roll",
        signed(),
        {"shift": [1, -2, 9, (1, -1)]} | AXES,
        illegal=lambda shift, axis: isinstance(shift, tuple) and not isinstance(axis, tuple),
    ),
    op(
        "tile",
        signed(),
        DTYPES | {"repeats": [(1, 2, 3), 2, (2, 1), (2, 1, 1, 2)]},
        how=by_position,
    ),
    op(
        "repeat",
        signed(),
        {"repeats": [2, [1, 0, 3, 2], [3]]} | AXIS,
        illegal=lambda repeats, axis: np.size(repeats) > 1 and axis != -1,
    ),
    op(
        "pad",
        signed(at_least(3, "rows"), at_least(3), 4),
        {
            "input": ["float32", "int32"],
            "pad_width": [((0, 0), (1, 2), (2, 0)), 1, (2, 1), ((1, 0), (0, 0), (0, 0))],
            "mode": ["constant", "reflect", "symmetric"],
            "constant_values": [None, 3],
        },
        _padded,
        illegal=lambda mode, constant_values: mode != "constant" and constant_values is not None,
    ),
    op(
        "concatenate",
        _joined,
        DTYPES | ONE_AXIS | {"other": ["same", "int32"]},
        how=listed,
        illegal=lambda input, other: input == other,
    ),
    op("append", _joined, DTYPES | AXIS, fixed=True),
    op("stack", several(signed(), signed()), DTYPES | {"axis": [0, 2, -1, -3]}, how=listed),
    op("hstack vstack dstack", several(signed(), signed()), DTYPES | RANKS, how=listed),
    op("column_stack", several(signed(), signed()), {"rank": [2, 1]}, how=listed),
    op(
        "unstack",
        signed(3, "steps", 4),
        DTYPES | {"axis": [0, -1, 2]},
        lambda x, axis: list(np.moveaxis(x, axis, 0)),
    ),
    op(
        "split", signed("batch", EVEN, 6), {"indices_or_sections": [2, [1, 3]], "axis": [-1, 1, -2]}
    ),
    op(
        "array_split",
        signed("batch", at_least(4), 7),
        {"indices_or_sections": [3, 2], "axis": [-1, 1]},
    ),
    op(
        "hsplit vsplit dsplit",
        signed(Dim("rows", 4, multiple=2), EVEN, 6),
        {"indices_or_sections": [2, [1, 3]]},
    ),
    op(
        "meshgrid",
        lambda input, rank: [signed.tensor(axis, dtype=input) for axis in CUBE[:rank]],
        {"input": ["float32", "int32"], "rank": [2, 3], "indexing": ["xy", "ij"]},
    ),
    op(
        "rearrange",
        signed(),
        {"form": list(PATTERNS)},
        _rearranged,
        lambda f, x, form: f(x, PATTERNS[form][0], **PATTERNS[form][1]),
        fixed=True,
    ),
    op("tril triu", signed(), DTYPES | {"k": [0, 1, -1], "rank": [3, 2]}),
    op(
        "diag",
        signed(),
        {"rank": [1, 2], "k": [0, 1, -2]},
        differentiable=lambda rank, k: (rank, k) != (2, -2),  # At the first size this is empty.
    ),
    op("diagflat", signed(), {"rank": [1, 2], "k": [0, 1, -2]}),
    op(
        "diagonal trace",
        signed(),
        {"input": ["float32", "int32"], "offset": [0, 1, -1], "axis1": [0, -1], "axis2": [1, -2]},
        hard=SPECIALS,
    ),
    hard=(*SPECIALS, "limits", "scalar"),
)
