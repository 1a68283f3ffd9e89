"""Functions of one number."""

from typing import Any

import numpy as np
from scipy import special as sp

from conformance import values

from ._inputs import (
    ANY_DTYPE,
    CUBE,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Values,
    above_one,
    halves,
    nonzero,
    positive,
    signed,
    special,
    unit,
)
from ._table import EXACT, EXTREMES, SIZES, SPECIALS, STEPS, in_float32, op, table

COMPLEX = {"input": ["float32", "complex64", "int32"]}
DTYPES = {"dtype": ["int32", "float16", "bool", "bfloat16", "float32"]}
_CASTS: dict[str, Any] = {"exact": True, "differentiable": in_float32}
_TO_ROUND = {0: halves, 1: signed, -1: Values(values.normal(0, 40), values.integers(-99, 100))}


def _saturated(x: np.ndarray, dtype: str) -> np.ndarray:
    limits = np.iinfo(dtype) if "int" in dtype else np.finfo(dtype)
    return np.clip(x, limits.min, limits.max).astype(dtype)


def _cast(x: np.ndarray, dtype: str | None) -> np.ndarray:
    return x if dtype is None or "float" in dtype else x.astype(dtype)


OPS = table(
    op("abs absolute fabs negative", signed(), NUMBERS | {"rank": [3, 1]}, hard=EXACT),
    op("square", signed(), NUMBERS | {"rank": [3, 1]}),
    op("sin cos sinh cosh tanh arctan arcsinh", signed(), NUMBERS),
    # It multiplies by pi first, and at a huge value that rounding decides the result.
    op("sinc", signed(), NUMBERS, hard=(*SPECIALS, "scalar", "tiny")),
    op("exp exp2 expm1 cbrt deg2rad rad2deg i0", signed(), NUMBERS),
    op("log log2 log10 log1p sqrt", positive(), NUMBERS),
    op("tan arcsin arccos arctanh", unit(), FLOATS),
    op("arccosh", above_one(), NUMBERS),
    op("reciprocal", nonzero(), NUMBERS, lambda x: 1 / x),
    op("rsqrt", positive(), FLOATS, lambda x: 1 / np.sqrt(x)),
    op("erf", signed(), NUMBERS, sp.erf),
    op("erfc", signed(), NUMBERS, sp.erfc),
    op("erfinv", unit(), FLOATS, sp.erfinv),
    op("lgamma", positive(), NUMBERS, lambda x: np.where(np.isinf(x), np.inf, sp.gammaln(x))),
    op("ceil floor trunc sign signbit", halves(), NUMBERS, **STEPS, hard=EXACT),
    op(
        "round",
        lambda input, decimals: _TO_ROUND[decimals].tensor(*CUBE, dtype=input),
        NUMBERS | {"decimals": [0, 1, -1]},
        # Rounding the largest integer to tens would overflow.
        illegal=lambda input, decimals, variant: (
            (input == "float16" and decimals != 0) or ("limits" in variant and decimals < 0)
        ),
        **STEPS,
        hard=EXACT,
    ),
    op(
        "clip",
        signed(),
        NUMBERS | {"x_min": [-1, 0.5], "x_max": [2, 1.5]},
        lambda x, x_min, x_max: np.clip(x, x_min, x_max),
        illegal=lambda input, x_min, x_max: input == "int32" and (x_min, x_max) != (-1, 2),
        hard=EXACT,
    ),
    op("isfinite", special(), NUMBERS, vacuous=True, **STEPS),
    op("isinf isnan isneginf isposinf", special(), FLOATS, **STEPS),
    op(
        "nan_to_num",
        special(),
        FLOATS | {"nan": [0.0, 7.0], "posinf": [9.0, 3.0], "neginf": [-8.0, 0.0]},
        exact=True,
    ),
    op("conj conjugate real", signed(), COMPLEX),
    op(
        "angle imag isreal",
        signed(),
        COMPLEX,
        vacuous=lambda input: input != "complex64",
        differentiable=False,
    ),
    op("logical_not", halves(), ANY_DTYPE, **STEPS, hard=EXACT),
    op("bitwise_invert bitwise_not", signed(), INTEGERS, np.invert, hard=EXACT),
    op("copy", signed(), ANY_DTYPE, hard=EXACT),
    op("stop_gradient", signed(), NUMBERS, np.copy, differentiable=False),
    op("cast", halves(), ANY_DTYPE | DTYPES, _cast, **_CASTS, hard=(*SIZES, "edges", "scalar")),
    op(
        "array",
        halves(),
        NUMBERS | {"dtype": [None, "int32", "float16"]},
        _cast,
        **_CASTS,
        hard=(*SIZES, "edges", "scalar"),
    ),
    op(
        "convert_to_tensor",
        halves(),
        {"dtype": [None, "int32", "float16"]},
        _cast,
        **_CASTS,
        hard=(*SIZES, "edges", "scalar"),
    ),
    op(
        "saturate_cast",
        halves(),
        {"input": ["float32", "int32"], "dtype": ["uint8", "int8", "int16", "float16"]},
        _saturated,
        lambda f, x, dtype: f(x * 100 * (400 if "16" in dtype else 1), dtype),
        **STEPS,
        hard=(*SIZES, "edges", "scalar"),
    ),
    op(
        "view",
        halves(),
        {"dtype": ["int32", "uint8", "int16"]},
        lambda x, dtype: x.astype("float32").view(dtype),
        **STEPS,
        hard=(*SIZES, "edges", "scalar"),
    ),
    hard=EXTREMES,
)
