"""Reading and writing at given places."""

from typing import Any

import numpy as np

from conformance import Tensor

from ._inputs import CUBE, NUMBERS, at_least, halves, indices, several, signed
from ._table import SPECIALS, op, table

KEYS = {
    "row": 0,
    "last": (slice(None), -1),
    "range": (slice(None), slice(1, 3)),
    "from_end": (Ellipsis, slice(-3, -1)),
    "strided": (slice(None), slice(None, None, 2)),
    "backwards": (slice(None), slice(None, None, -1), slice(3, 0, -2)),
    "new_axis": (None, Ellipsis, None, 1),
}
REDUCTIONS = {"add": np.add, "max": np.maximum, "min": np.minimum, "mul": np.multiply}
wide = signed(at_least(4, "rows"), at_least(4), 4)


def _places(rank: int, repeats: bool = False) -> Tensor:
    rows = np.array([[2, 0, 1], [0, 3, 3], [2, 0, 1] if repeats else [1, 1, 0]])
    return Tensor(3, rank, dtype="int32", values=lambda rng, shape: rows[:, :rank])


def _updated(x: np.ndarray, places: np.ndarray, new: np.ndarray, reduction: str | None) -> Any:
    if reduction:
        REDUCTIONS[reduction].at(x, tuple(places.T), new)
    else:
        x[tuple(places.T)] = new
    return x


def _updates(input: str, rank: int, reduction: str | None = None) -> list[Tensor]:
    new = signed.tensor(3, *[4] * (3 - rank), dtype=input)
    return [wide(input), _places(rank, repeats=reduction is not None), new]


def _block(starts: Any, shape: Any) -> tuple[slice, ...]:
    return tuple(slice(a, None if n == -1 else a + n) for a, n in zip(starts, shape, strict=True))


def _written(x: np.ndarray, starts: Any, new: np.ndarray) -> np.ndarray:
    x[_block(starts, new.shape)] = new
    return x


def _along(input: str, axis: int | None, other: str) -> list[Tensor]:
    axes: list[Any] = [at_least(4, "rows"), at_least(4), 4] if other == "same" else [1, 1, 1]
    axes[axis or 0] = "picks"
    return [wide(input), indices(*(["picks"] if axis is None else axes), least=-4, below=4)]


def _chosen(input: str, other: str) -> list[Tensor]:
    where = halves.tensor(*(CUBE if other == "same" else ("steps", 1)), dtype="bool")
    second = [] if other == "scalar" else [signed(*CUBE if other == "same" else (4,))(input)]
    return [where, signed()(input), *second]


def _floats_into_integers(variant: frozenset[str]) -> bool:
    """An update keeps the dtype of its first tensor, and integers could not hold float updates."""
    return "first_int32" in variant


OPS = table(
    op(
        "get_item",
        signed("batch", at_least(3), 4),
        {"form": list(KEYS)},
        lambda x, key: x[key],
        lambda f, x, form: f(x, KEYS[form]),
    ),
    op(
        "take",
        lambda input, rank: [wide(input), indices(*("picks", 2)[:rank], least=-4, below=4)],
        NUMBERS | {"axis": [None, 0, 1, -1], "rank": [1, 2]},
    ),
    op("take_along_axis", _along, NUMBERS | {"axis": [-1, 0, 1, None], "other": ["same", "ones"]}),
    op(
        "where",
        _chosen,
        NUMBERS | {"other": ["same", "row", "scalar"]},
        how=lambda f, where, x, y=2: f(where, x, y),
        differentiable=lambda other: other != "scalar",  # A short condition may never choose `x`.
    ),
    op(
        "select",
        several(*[halves.tensor(*CUBE, dtype="bool")] * 2, signed(), signed()),
        NUMBERS | {"default": [0, 7]},
        how=lambda f, first, second, x, y, default: f([first, second], [x, y], default),
    ),
    op(
        "slice",
        wide,
        {"start_indices": [(0, 1, 2), (2, 0, 0)], "shape": [(2, 3, 1), (1, -1, 2)]},
        lambda x, start_indices, shape: x[_block(start_indices, shape)],
    ),
    op(
        "slice_update",
        several(wide, signed(2, 3, 1)),
        NUMBERS | {"start_indices": [(0, 1, 2), (2, 0, 3)]},
        _written,
        lambda f, x, new, start_indices: f(x, start_indices, new),
        illegal=_floats_into_integers,
    ),
    op(
        "scatter",
        lambda input, rank: _updates(input, rank)[1:],
        NUMBERS | {"rank": [3, 2], "shape": [(3, 5, 4), (4, 4, 4)]},
        lambda places, new, shape: _updated(np.zeros(shape), places, new, None),
    ),
    op(
        "scatter_update",
        _updates,
        NUMBERS | {"rank": [3, 2], "reduction": [None, *REDUCTIONS]},
        _updated,
        illegal=_floats_into_integers,
    ),
    op(
        "unravel_index",
        lambda rank: indices(*CUBE[:rank], below=24),
        {"rank": [1, 2], "shape": [(4, 6), (2, 3, 4)]},
    ),
    hard=SPECIALS,
)
