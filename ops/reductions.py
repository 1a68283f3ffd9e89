"""Sums, means and other statistics, along axes."""

from typing import Any

import numpy as np
from scipy import special as sp

from ._inputs import (
    ANY_DTYPE,
    AXES,
    AXIS,
    FLOATS,
    KEEPDIMS,
    NUMBERS,
    ONE_AXIS,
    at_least,
    halves,
    near_one,
    positive,
    several,
    signed,
    with_gaps,
)
from ._table import EXACT, SIZES, SPECIALS, STEPS, op, table

REDUCING = AXES | KEEPDIMS
METHODS = {"method": ["linear", "lower", "higher", "midpoint", "nearest"]}
# No quantile falls on or half way between two elements, where rounding would choose.
QUANTILES = {"q": [0.3183, [0.1414, 0.8862]]}
PERCENTS = {"q": [31.83, [14.14, 88.62]]}
TO_FLOAT = {"dtype": [None, "float32"]}
long = signed("batch", at_least(3), 4)


def _moments(x: np.ndarray, axes: Any, keepdims: bool) -> tuple[np.ndarray, np.ndarray]:
    return x.mean(tuple(axes), keepdims=keepdims), x.var(tuple(axes), keepdims=keepdims)


def _extreme(f: Any, x: Any, initial: float | None, **args: Any) -> Any:
    return f(x, **args) if initial is None else f(x, initial=initial, **args)


def _past_gaps(skipping: Any, plain: Any) -> Any:
    """For an empty input, NumPy's functions that skip NaN lose the axis of `q`."""
    return lambda x, **args: (skipping if x.size else plain)(x, **args)


def _weighted(input: str, axis: int | None, other: str) -> Any:
    shape = ("batch", "steps", 4) if other == "same" else (4,)
    return several(signed(), positive(*shape))(input)[: 1 if other == "none" else 2]


def _samples(input: str, axis: int, other: str) -> Any:
    """The heights, and the points that they are at."""
    axes = (at_least(2, "rows"), at_least(2), 4)
    points = signed(*axes) if other == "same" else signed(axes[axis])
    return several(signed(*axes), points)(input)[: 1 if other == "none" else 2]


OPS = table(
    op("sum mean", signed(), {"input": [*ANY_DTYPE["input"], "uint8", "bfloat16"]} | REDUCING),
    op("std var median", signed(), NUMBERS | REDUCING),
    op("ptp", signed(), NUMBERS | REDUCING),
    op("prod", near_one(), NUMBERS | REDUCING | TO_FLOAT),
    op("max min", signed(), NUMBERS | REDUCING | {"initial": [None, 1]}, how=_extreme, hard=EXACT),
    # The output is a few booleans, which may all be false.
    op("all any", halves(), ANY_DTYPE | REDUCING, vacuous=True, **STEPS),
    op("count_nonzero", halves(), ANY_DTYPE | AXES, **STEPS, hard=EXACT),
    op("logsumexp", signed(), FLOATS | REDUCING, sp.logsumexp, hard=(*SPECIALS, "huge")),
    op("nansum nanmean nanstd nanvar nanmedian", with_gaps(), NUMBERS | REDUCING),
    op("nanmax nanmin nanprod", with_gaps(), FLOATS | REDUCING),
    op(
        "quantile",
        signed(),
        NUMBERS | QUANTILES | REDUCING | METHODS,
        hard=(*SIZES, "edges", "nan"),
    ),
    op("percentile", signed(), PERCENTS | REDUCING | METHODS, hard=(*SIZES, "edges", "nan")),
    op(
        "nanquantile",
        with_gaps(),
        QUANTILES | REDUCING | METHODS,
        _past_gaps(np.nanquantile, np.quantile),
        hard=(*SIZES, "edges", "nan"),
    ),
    op(
        "nanpercentile",
        with_gaps(),
        PERCENTS | REDUCING | METHODS,
        _past_gaps(np.nanpercentile, np.percentile),
        hard=(*SIZES, "edges", "nan"),
    ),
    op(
        "average",
        _weighted,
        NUMBERS | AXIS | {"other": ["none", "same", "row"]},
        how=lambda f, x, weights=None, *, axis: f(x, axis=axis, weights=weights),
        illegal=lambda other, axis: other == "row" and axis != -1,
        hard=(*SIZES, "nan"),
    ),
    op(
        "moments",
        signed(),
        FLOATS | {"axes": [[0], [1, 2], [-1], [0, -1]]} | KEEPDIMS,
        _moments,
        hard=(*SIZES, "nan"),
    ),
    op("cumsum", signed(), ANY_DTYPE | AXIS | TO_FLOAT),
    op("cumprod", near_one(), NUMBERS | AXIS | TO_FLOAT),
    op("nancumsum nancumprod", with_gaps(), AXIS | TO_FLOAT),
    op("diff", long, ANY_DTYPE | {"n": [1, 2, 0], "axis": [-1, 1, -2]}),
    op(
        "trapezoid",
        _samples,
        NUMBERS | {"dx": [1.0, 0.3]} | ONE_AXIS | {"other": ["none", "same", "row"]},
        hard=(*SIZES, "nan"),
    ),
    op("cov", signed(at_least(2, "rows"), at_least(3)), NUMBERS, hard=(*SIZES, "nan")),
    op("corrcoef", signed(at_least(2, "rows"), at_least(6)), FLOATS, hard=(*SIZES, "nan")),
    hard=(*SPECIALS, "scalar"),
)
