"""Sorting, searching, counting and grouping."""

from typing import Any

import numpy as np

from conformance import Tensor

from ._inputs import (
    AXIS,
    FLOATS,
    KEEPDIMS,
    NUMBERS,
    ONE_AXIS,
    Values,
    at_least,
    halves,
    indices,
    near_one,
    positive,
    several,
    signed,
    with_gaps,
)
from ._table import SIZES, SPECIALS, STEPS, Function, op, table

EDGES = Tensor(4, values=lambda rng, shape: np.array([-2.0, 0.0, 0.5, 1.5]))
ASCENDING = Values(*[lambda rng, shape: np.sort(rng.integers(-3, 4, shape))] * 2)
# Every segment has an element: what an empty one holds is not documented.
SEGMENTS = {
    True: Tensor(at_least(3), dtype="int32", values=lambda rng, s: np.sort(np.arange(*s) % 3)),
    False: Tensor(at_least(3), dtype="int32", values=lambda rng, s: np.arange(*s)[::-1] % 3),
}
SEGMENTING = NUMBERS | {"num_segments": [3, None], "sorted": [False, True]}
FLAGS = {f"return_{what}": [False, True] for what in ("index", "inverse", "counts")}


def _tied(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Integers with ties. The first is mid-range, or an index of 0 could be the whole output."""
    return rng.integers(-3, 4, shape) * np.indices(shape).any(0)


def sorts_its_input(x: np.ndarray, output: np.ndarray, axis: int | None) -> bool:
    """Equal elements may come in any order, but each place only once."""
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    places = np.indices(x.shape)[axis]
    if output.shape != x.shape or not np.array_equal(np.sort(output, axis), places):
        return False
    return np.array_equal(np.take_along_axis(x, output, axis), np.sort(x, axis), equal_nan=True)


def parts_its_input(x: np.ndarray, output: np.ndarray, kth: int, axis: int | None) -> bool:
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    places = np.indices(x.shape)[axis]
    if output.shape != x.shape or not np.array_equal(np.sort(output, axis), places):
        return False
    taken = np.moveaxis(np.take_along_axis(x, output, axis), axis, 0)
    return bool((taken[:kth] <= taken[kth]).all() and (taken[kth:] >= taken[kth]).all())


def are_the_largest(x: np.ndarray, output: Any, k: int, sorted: bool) -> bool:
    found, places = output
    falling = found if sorted else -np.sort(-found)
    if not np.array_equal(falling, _top(x, k)[0]) or not np.diff(np.sort(places)).all():
        return False
    return np.array_equal(np.take_along_axis(x, places, -1), found)


def _top(x: np.ndarray, k: int, **_: bool) -> tuple[np.ndarray, np.ndarray]:
    places = np.argsort(-x, kind="stable")[..., :k]
    return np.take_along_axis(x, places, -1), places


def _in_top(targets: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    return (scores > np.take_along_axis(scores, targets[:, None], 1)).sum(1) < k


def _segments(input: str, sorted: bool) -> list[Tensor]:
    return [near_one.tensor(at_least(3), 4, dtype=input), SEGMENTS[sorted]]


def _by_segment(reduce: Function) -> Function:
    return lambda x, ids, **_: np.stack([reduce(x[ids == each], axis=0) for each in range(3)])


def _counts(x: np.ndarray, weights: np.ndarray | None, minlength: int) -> np.ndarray:
    if x.ndim == 1:
        return np.bincount(x, weights, minlength)
    rows = [None] * len(x) if weights is None else weights
    length = max(minlength, x.max() + 1)
    return np.stack([np.bincount(row, w, length) for row, w in zip(x, rows, strict=True)])


def _counted(rank: int, other: str) -> list[Tensor]:
    axes = ("batch", "steps")[-rank:]
    return [indices(*axes, below=5), positive.tensor(*axes)][: 1 + (other == "weights")]


def _unique(x: np.ndarray, size: int | None, fill_value: int | None, **args: Any) -> Any:
    found = np.unique(x, equal_nan=False, **args)  # Every backend keeps NaNs apart.
    return (
        found if size is None else np.pad(found, (0, size), constant_values=fill_value or 0)[:size]
    )


def _undefined_unique(
    variant: frozenset[str], input: str, size: Any, axis: Any, fill_value: Any, **flags: bool
) -> bool:
    if "nan" in variant and axis == 0:  # Rows that hold NaN have no order.
        return True
    return bool((axis == 0 or any(flags.values())) if size else fill_value)


OPS = table(
    op(
        "sort",
        halves(),
        NUMBERS | {"axis": [*ONE_AXIS["axis"], None]},
        exact=True,
        hard=(*SPECIALS, "limits"),
    ),
    op(
        "argsort",
        halves(),
        NUMBERS | {"axis": [-1, 0, -2, None]},
        defined_by=sorts_its_input,
        hard=(*SPECIALS, "limits"),
    ),
    op(
        "argpartition",
        signed("batch", at_least(3), 4),
        NUMBERS | {"kth": [1, 0, 2], "axis": [-1, 1, None]},
        defined_by=parts_its_input,
        hard=(*SIZES, "edges", "infinite", "limits"),
    ),
    op(
        "argmax argmin",
        Values(_tied, _tied)(),
        NUMBERS | AXIS | KEEPDIMS,
        **STEPS,
        hard=(*SPECIALS, "limits"),
    ),
    # NumPy raises for a slice of NaNs, and warns that it cannot tell them from infinities.
    op(
        "nanargmax nanargmin",
        with_gaps(),
        FLOATS | AXIS | KEEPDIMS,
        **STEPS,
        hard=(*SIZES, "edges"),
    ),
    op(
        "top_k",
        halves(),
        NUMBERS | {"k": [2, 1, 4], "sorted": [True, False], "is_stable": [True, False]},
        _top,
        exact=True,
        properties=[are_the_largest],
        random=lambda sorted, is_stable: not (sorted and is_stable),  # Many orders are right.
        hard=(*SIZES, "edges", "infinite", "limits"),
    ),
    op(
        "in_top_k",
        [indices(at_least(4, "rows"), below=6), signed.tensor(at_least(4, "rows"), 6)],
        {"k": [3, 1]},
        _in_top,
        differentiable=False,
        hard=(*SIZES, "edges"),
    ),
    op(
        "searchsorted",
        several(ASCENDING("edges"), halves()),
        NUMBERS | {"side": ["left", "right"], "rank": [1, 2]},
        **STEPS,
        hard=SIZES,
    ),
    op("digitize", several(halves(), EDGES), NUMBERS | {"rank": [3, 1]}, **STEPS, hard=SIZES),
    op(
        "isin",
        several(halves(), halves("others")),
        NUMBERS | {"invert": [False, True]},
        **STEPS,
        hard=(*SPECIALS, "limits"),
    ),
    op("nonzero", halves(), NUMBERS | {"rank": [3, 2]}, **STEPS, hard=(*SPECIALS, "limits")),
    op(
        "unique",
        halves("batch", 2),
        {"input": ["float32", "int32"], "axis": [None, 0], "size": [None, 3, 12]}
        | FLAGS
        | {"fill_value": [None, 9]},
        _unique,
        illegal=_undefined_unique,
        **STEPS,
    ),
    op(
        "bincount",
        _counted,
        {"rank": [1, 2], "other": ["none", "weights"], "minlength": [0, 7]},
        _counts,
        lambda f, x, weights=None, *, minlength: f(x, weights, minlength),
        hard=SIZES,
    ),
    op(
        "histogram",
        signed(at_least(4)),
        {"bins": [10, 3], "range": [None, (-1.5, 2.0)]},
        differentiable=False,
        hard=(*SIZES, "edges"),
    ),
    op("segment_sum", _segments, SEGMENTING, _by_segment(np.sum)),
    op("segment_prod", _segments, SEGMENTING, _by_segment(np.prod)),
    op("segment_max", _segments, SEGMENTING, _by_segment(np.max)),
    op("segment_min", _segments, SEGMENTING, _by_segment(np.min)),
    hard=SPECIALS,
)
