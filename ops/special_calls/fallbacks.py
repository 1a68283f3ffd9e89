"""Keras's own versions of ops, which it builds from simpler ones for a backend that lacks them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from keras import ops
from scipy import special as sp

from conformance import Tensor
from conformance.cases.grid import Table

from .._table import Function, by_position, listed
from ._calls import Call, call, eager_calls
from ._inputs import dealt, flags, given, numbers, positives

MATRIX, WHOLE = numbers(3, 4), numbers(3, 4, dtype="int32")
COUNTS = positives(3, 4, dtype="int32")
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -1.5, 2.0]
# Every pair of the special values meets.
EXTREMES = [given([[each] for each in SPECIAL], "float32"), given(SPECIAL, "float32")]
GAPS = Tensor(
    *(3, 4, 5),
    values=lambda rng, s: np.where(np.indices(s).sum(0) % 4 == 1, np.nan, rng.uniform(-2, 2, s)),
)
ALL_GAPS = given([[np.nan, 1.5, -1.0], [np.nan, np.nan, 2.0]], "float32")
NAN_REDUCING = "nansum nanmean nanvar nanstd nanmedian nanmax nanmin nanprod"
STEPPED = ("angle", "histogram", "nanargmax", "nanargmin")
METHODS = ("linear", "lower", "higher", "midpoint", "nearest")


def _falling_back(name: str) -> Function:
    """Does for one call what `KERAS_USE_BACKEND_AGNOSTIC_OPS=1` does for a process."""

    def forced(*given: Any, **args: Any) -> Any:
        from keras.src.backend import config

        before = config._use_backend_agnostic_ops()
        config._set_use_backend_agnostic_ops(True)
        try:
            return getattr(ops, name)(*given, **args)
        finally:
            config._set_use_backend_agnostic_ops(before)

    return forced


def _standard(x: np.ndarray, gamma: Any, beta: Any, axis: int) -> np.ndarray:
    x = (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-7)
    return np.asarray(x * gamma[:, None] + beta[:, None])


def _rows() -> Iterator[list[Call]]:
    for form, x in (("floats", MATRIX), ("integers", WHOLE)):
        yield call("fabs angle cbrt deg2rad rad2deg exp2", form, x)
        yield call("copysign hypot fmax fmin", form, [x, numbers(4, dtype=x.dtype)])
        yield call("fmod", form, [x, dealt(4, of=[2, -3], dtype=x.dtype)])
        yield call(
            "nanargmax nanargmin nancumsum nancumprod", form, GAPS if x is MATRIX else x, axis=1
        )
        yield call(NAN_REDUCING, form, GAPS if x is MATRIX else COUNTS, axis=1)
    yield call("fliplr flipud cov corrcoef", "floats", numbers(3, 9))
    yield call("cov corrcoef", "vector", numbers(9), vacuous=True)
    yield call("diagflat", "floats", MATRIX, k=1)
    yield call("angle", "complex", dealt(4, of=[1 + 2j, -1 - 1j, 3j], dtype="complex64"))
    yield call("hypot fmax fmin", "extremes", EXTREMES, vacuous=True)
    yield call("fmax fmin fmod", "scalar", MATRIX, how=by_position, x2=0.75)
    yield call("fmod", "bool", [flags(4), given([1], "bool")], vacuous=True)
    yield call("float_power", "integers", [COUNTS, numbers(4, dtype="int32")])
    yield call("divide_no_nan", "floats", [MATRIX, WHOLE], lambda x, y: np.where(y, x / y, 0))
    yield call("gcd", "integers", [dealt(6, 1, of=[12, -18, 0, 35]), given([8, 0, -21, 30])])
    for form, atol in (("near", 1.6), ("far", 1e-3)):
        yield call("allclose", form, [positives(9), positives(9)], atol=atol, vacuous=True)
    yield call("empty_like", "floats", MATRIX, how=lambda f, x: f(x)[:, :0], vacuous=True)
    for length in (1, 6):
        yield call("hamming hanning blackman", f"of_{length}", given(length), vacuous=True)
    for rank in range(4):
        yield call("dstack", f"rank_{rank}", [numbers(*(2, 3, 4)[:rank])] * 2, how=listed)
    ends = [positives(3), positives(3)]
    yield call("geomspace", "floats", ends, num=4, axis=1)
    yield call("geomspace", "open", ends, how=lambda f, a, b: f(-a, -b, 4, endpoint=False))
    yield call("hsplit vsplit dsplit", "floats", numbers(4, 6, 2), indices_or_sections=2)
    yield call("hsplit", "vector", numbers(6), indices_or_sections=[1, 4])
    for parts in (1, 3):
        yield call("array_split", f"in_{parts}", numbers(2, 8), indices_or_sections=parts, axis=1)
    yield call(f"{NAN_REDUCING} nanargmax nanargmin", "keepdims", GAPS, keepdims=True)
    yield call("nanmax nanmin nanmedian", "all_gaps", ALL_GAPS, axis=0, vacuous=True)
    yield call("nanmean nanmedian", "no_axes", MATRIX, axis=())
    for method in METHODS:
        yield call("nanquantile", method, GAPS, q=[0.1414, 0.6862], axis=(0, 2), method=method)
    yield call("nanpercentile", "floats", GAPS, q=31.83, axis=1, method="higher", keepdims=True)
    for mode in ("valid", "same", "full"):
        yield call("correlate", mode, [numbers(7), numbers(4)], mode=mode)
        yield call("correlate", f"{mode}_short_first", [numbers(4), numbers(7)], mode=mode)
    yield call("argpartition", "floats", MATRIX, how=lambda f, x: f(x, 2, axis=0)[2], vacuous=True)
    yield call("argpartition", "flat", MATRIX, how=lambda f, x: f(x, 5, axis=None)[5], vacuous=True)
    yield call("histogram", "floats", numbers(20), bins=4)
    yield call("histogram", "range", numbers(20), bins=3, range=(-1.5, 2.0))
    yield call("histogram", "constant", given([2] * 3), bins=3, vacuous=True)
    yield call(
        "lgamma",
        "floats",
        dealt(8, of=[-2.3, -0.6, 0.2, 0.7, 3.1, 9.5], dtype="float32"),
        sp.gammaln,
    )
    yield call("lgamma", "poles", given([0, -2, 4, 3], "float32"), sp.gammaln, vacuous=True)
    yield call("squareplus", "floats", MATRIX, lambda x, b: (x + np.sqrt(x * x + b)) / 2, b=3)
    yield call(
        "layer_normalization",
        "floats",
        [numbers(2, 3, 4), positives(3), numbers(3)],
        _standard,
        axis=1,
    )
    yield call(
        "rms_normalization",
        "floats",
        [MATRIX, positives(4)],
        lambda x, scale: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-7) * scale,
    )


CASES = Table(
    [
        eager_calls(
            "fallbacks",
            (replace(each, subject=_falling_back(each.op)) for row in _rows() for each in row),
            has_slope=lambda call: not (call.vacuous or call.op in STEPPED),
        )
    ]
)
