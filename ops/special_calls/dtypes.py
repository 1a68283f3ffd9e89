"""Dtypes that the tables of ops leave out, for the ops that promote them or treat them apart."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special as sp

from conformance import Tensor, values
from conformance.cases.grid import Table

from .._table import Function, by_position
from ._calls import Call, call, calls
from ._inputs import dealt, flags, given, numbers, positives

NARROW = "bool int8 uint8 int16"


def _widened(twin: Function) -> Function:
    """NumPy would compute in 8 or 16 bits."""
    return lambda *x, **args: twin(*[v * np.int64(1) for v in x], **args)


def typed(
    names: str,
    dtypes: str,
    *shapes: tuple[int, ...],
    of: Callable[..., Tensor] = numbers,
    twin: Function | None = None,
    **options: Any,
) -> Iterator[Call]:
    for name in names.split():
        for dtype in dtypes.split():
            x = [of(*shape, dtype=dtype) for shape in shapes or [(3, 4)]]
            yield from call(name, dtype, x, _widened(twin or getattr(np, name)), **options)


def large(*axes: int, dtype: str) -> Tensor:
    """Sums and products of these leave the range of their own type."""
    if dtype == "bool":
        return dealt(*axes, of=[1, 1, 1, 1, 1, 1, 0], dtype=dtype)
    return Tensor(*axes, dtype=dtype, values=values.integers(60, 128))


def _bytes(*axes: int) -> Tensor:
    return Tensor(*axes, dtype="int8", values=values.integers(-128, 128))


def _high(*axes: int) -> Tensor:
    """A long sum of their products passes 2**24, above which float32 skips whole numbers."""
    return Tensor(*axes, dtype="int8", values=values.integers(110, 128))


def _contraction(form: str, equation: str, *x: Tensor) -> list[Call]:
    return call(
        "einsum",
        form,
        list(x),
        lambda equation, *x: np.einsum(equation, *[v.astype("int64") for v in x]),
        lambda f, *x: f(equation, *x),
    )


def _saturating(source: str, target: str, of: list[float], low: float, high: float) -> list[Call]:
    return call(
        "saturate_cast",
        f"{source}_to_{target}",
        dealt(3, 4, of=of, dtype=source),
        lambda x, dtype: np.clip(x * 1.0, low, high).astype(dtype),
        dtype=target,
    )


PAIR = (3, 4), (4,)
product = _widened(np.matmul)

CASES = Table(
    [
        calls(
            "narrow_dtypes",
            typed("prod nansum nanprod", NARROW, of=large, axis=0),
            typed("sum", "int8 int16", of=large, axis=0),
            typed("trace", NARROW, of=large),
            typed("mean var", "int8", of=large, axis=0),
            typed("cumprod", "bool", of=large, axis=1),
            typed("cumsum", "int8 uint8", axis=1),
            typed("absolute ceil floor trunc square sqrt exp sin cbrt", "bool"),
            typed("ceil floor square sign round exp tanh", "int8"),
            typed("sqrt log1p ceil", "uint8 int16", of=positives),
            typed("argmax argmin", "bool uint8", (3, 6), axis=0),
            typed("max min sort", "bool", axis=0, vacuous=True),
            typed("nanmax nanmin nanargmax nanargmin", "int32", axis=0),
            typed("argsort", "bool", (2,), vacuous=True),
            typed("clip", "bool int8 uint8", how=by_position, x_min=1, x_max=2, vacuous=True),
            typed("maximum minimum multiply", "bool", *PAIR),
            typed("divide floor_divide mod", "int8 uint8", *PAIR, of=positives),
            typed("dot inner", "int8", *PAIR),
            typed("isin", "bool", (3, 4), (1,)),
            call("add", "bool", [flags(3, 4), flags(4)]),
            call("matmul", "bool", [flags(3, 2), flags(2, 4)]),
            call("mod fmod", "bool", [flags(3, 4), given([1], "bool")], vacuous=True),
            call("digitize", "bool", [flags(3, 4), given([-1, 0.5, 2], "float32")]),
            call("isin", "bool_first", [flags(3, 4), given([1, 4])]),
            call("isin", "bool_second", [numbers(3, 4, dtype="int32"), given([0], "bool")]),
            call("subtract add", "bool_first", [flags(3, 4), numbers(4, dtype="int32")]),
            call("subtract power", "bool_second", [positives(3, 4), flags(4)]),
            call("add maximum", "int8_uint8", [_bytes(3, 4), large(4, dtype="uint8")]),
            _saturating("bool", "int8", [0, 1], 0, 1),
            _saturating("int32", "bool", [-3, 0, 1, 256], 0, 1),
            _saturating("int8", "uint8", [-128, -1, 5, 127], 0, 255),
            _saturating("uint8", "int8", [0, 5, 128, 255], -128, 127),
        ),
        calls(
            "int8_products",
            call("matmul", "few_rows", [_bytes(3, 5), _bytes(5, 4)], product),
            call("matmul", "many_rows", [_bytes(2, 9, 5), _bytes(5, 4)], product),
            call("matmul", "vector", [_bytes(9, 5), _bytes(5)], product),
            call("matmul", "long", [_high(9, 2100), _high(2100, 2)], product),
            _contraction("few_rows", "ab,bc->ac", _bytes(3, 5), _bytes(5, 4)),
            _contraction("many_rows", "ab,cb->ac", _bytes(9, 5), _bytes(4, 5)),
            _contraction("long", "ab,bc->ac", _high(9, 2100), _high(2100, 2)),
            _contraction("two_axes", "abc,cbd->ad", _high(9, 70, 30), _high(30, 70, 2)),
            _contraction("long_second_axis", "abc,bc->a", _high(9, 2, 1100), _high(2, 1100)),
            _contraction("outer", "a,b->ab", _bytes(9), _bytes(4)),
            _contraction("ellipsis", "...b,bc->...c", _bytes(9, 5), _bytes(5, 4)),
            _contraction("diagonal", "abb,bc->ac", _bytes(9, 5, 5), _bytes(5, 4)),
        ),
        calls(
            "other_dtypes",
            typed("add divide matmul", "bfloat16 float64 int64", *PAIR, of=positives),
            typed("sum mean cumsum", "float64 int64", of=positives, axis=0),
            typed("sqrt", "float64 int64", of=positives),
            typed("prod var std cumsum median", "bfloat16", of=positives, axis=1),
            typed("cross", "bfloat16", (4, 3), (4, 3)),
            typed("gammainc", "float16 bfloat16", *PAIR, of=positives, twin=sp.gammainc),
            typed("lgamma", "bfloat16", twin=sp.gammaln, of=large),
            typed("pad", "float16", pad_width=((0, 0), (1, 2)), mode="reflect"),
            typed("tan", "int32"),
            typed("corrcoef", "int32", (2, 15)),
            typed("rsqrt", "int32", of=positives, twin=lambda x: x**-0.5),
            typed("logsumexp", "int32", twin=sp.logsumexp, axis=1),
            typed("softmax", "int32 bfloat16", twin=sp.softmax, axis=1),
            typed("log_softmax", "int32", twin=sp.log_softmax, axis=1),
            typed("sigmoid", "int32", twin=sp.expit),
            typed("norm", "int32", twin=np.linalg.norm, axis=1),
            typed("divide_no_nan", "int32", *PAIR, of=positives, twin=np.divide),
        ),
    ]
)
