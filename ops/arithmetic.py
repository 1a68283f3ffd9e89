"""Functions of two numbers, which broadcast."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special as sp

from conformance import Tensor, values

from ._inputs import (
    ANY_DTYPE,
    CUBE,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Values,
    halves,
    indices,
    nonzero,
    positive,
    several,
    signed,
    truths,
)
from ._table import EXACT, EXTREMES, SIZES, STEPS, op, table

_SHAPES = {"same": CUBE, "row": (4,), "column": ("steps", 1), "wider": (3, 1, 1, 1), "int32": CUBE}
TENSORS = {"other": ["same", "row", "column", "wider"]}
OTHERS = {"other": [*_SHAPES, "scalar", "scalar_first"]}
NANS: dict[str, list[Any]] = {"form": ["numbers", "nans"], "equal_nan": [False, True]}
small = Values(values.uniform(-2, 2), values.integers(0, 4))


def pair(first: Values, second: Values | None = None) -> Callable[..., list[Tensor]]:
    def tensors(input: str, other: str) -> list[Tensor]:
        x = first.tensor(*CUBE, dtype=input)
        if other not in _SHAPES:
            return [x]
        dtype = "int32" if other == "int32" else input
        return [x, (second or first).tensor(*_SHAPES[other], dtype=dtype)]

    return tensors


def both(f: Callable[..., Any], *tensors: Any, other: str, **args: Any) -> Any:
    operands = {"scalar": (*tensors, 2), "scalar_first": (2, *tensors)}.get(other, tensors)
    return f(*operands, **args)


def binary(names: str, x: Any, vary: dict[str, Any], twin: Any = None, **options: Any) -> Any:
    def illegal(input: str, other: str) -> bool:
        return other == "int32" and input != "float32"

    return op(names, x, vary, twin, both, illegal=illegal, **options)


def _shifts(input: str, other: str) -> list[Tensor]:
    return [
        Tensor(*CUBE, dtype=input, values=values.integers(0 if input == "uint8" else -15, 16)),
        Tensor(*_SHAPES[other], dtype=input, values=values.integers(0, 4)),
    ]


def _with_nans(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return np.where(np.indices(shape).sum(0) % 2, np.nan, rng.integers(-1, 2, shape) / 2)


def _compared(input: str, other: str, form: str) -> list[Tensor]:
    drawn = halves if form == "numbers" else Values(_with_nans, halves.integers)
    return pair(drawn)(input, other)


def _all_compared(form: str) -> list[Tensor]:
    """In the form with NaNs the two tensors are otherwise equal, so only the NaNs decide."""
    if form == "numbers":
        return several(halves(), halves(4))()
    return [Tensor(*CUBE, values=_with_nans)] * 2


def _next_float(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.nextafter(x.astype("float32"), y.astype("float32"))


OPS = table(
    binary("add subtract multiply", pair(signed), NUMBERS | OTHERS),
    binary("maximum minimum", pair(signed), NUMBERS | OTHERS, hard=EXACT),
    binary("divide true_divide", pair(nonzero), NUMBERS | OTHERS, hard=EXACT),
    binary("floor_divide", pair(nonzero, nonzero), NUMBERS | OTHERS, **STEPS, hard=EXACT),
    binary("mod fmod", pair(nonzero, nonzero), NUMBERS | OTHERS, exact=True, hard=EXACT),
    binary("power float_power", pair(positive, small), NUMBERS | OTHERS),
    binary("arctan2 hypot logaddexp logaddexp2 fmax fmin", pair(nonzero), NUMBERS | TENSORS),
    binary("copysign", pair(halves), NUMBERS | TENSORS, exact=True),
    binary("heaviside", pair(halves), NUMBERS | TENSORS, **STEPS),
    binary("divide_no_nan", pair(halves), FLOATS | TENSORS, lambda x, y: np.where(y, x / y, 0)),
    binary(
        "gammainc",
        pair(positive),
        {"input": ["float32"]} | TENSORS,
        sp.gammainc,
        hard=(*SIZES, "scalar"),
    ),
    binary("gcd lcm", pair(signed), {"input": ["int32"]} | TENSORS),
    binary("equal not_equal less less_equal", pair(halves), NUMBERS | OTHERS, **STEPS, hard=EXACT),
    binary("greater greater_equal", pair(halves), NUMBERS | OTHERS, **STEPS, hard=EXACT),
    binary(
        "logical_and logical_or logical_xor", pair(truths), ANY_DTYPE | TENSORS, **STEPS, hard=EXACT
    ),
    binary("bitwise_and bitwise_or bitwise_xor", pair(signed), INTEGERS | TENSORS, hard=EXACT),
    binary("left_shift bitwise_left_shift", _shifts, INTEGERS | TENSORS, np.left_shift),
    binary("right_shift bitwise_right_shift", _shifts, INTEGERS | TENSORS, np.right_shift),
    binary(
        "isclose",
        _compared,
        NUMBERS | TENSORS | {"rtol": [1e-5, 0.3], "atol": [1e-8, 0.625]} | NANS,
        together=[tuple(NANS)],
        **STEPS,
    ),
    op(
        "allclose",
        _all_compared,
        {"atol": [3.25, 1e-8], "rtol": [1e-5, 0.7]} | NANS,
        together=[tuple(NANS)],
        vacuous=True,  # The output is one boolean, which may be false.
        **STEPS,
    ),
    op("ldexp", several(signed(), indices(4, least=-3, below=4)), FLOATS),
    op(
        "nextafter",
        several(nonzero(), signed(4)),
        twin=_next_float,
        # The step is magnified, since by itself it is smaller than the tolerance.
        how=lambda f, x, y: (f(x, y) - x) * 2.0**23,
        **STEPS,
        hard=SIZES,
    ),
    op(
        "polar",
        several(positive(), signed()),
        twin=lambda size, angle: size * np.exp(1j * angle),
        hard=(*SIZES, "edges"),
    ),
    hard=EXTREMES,
)
