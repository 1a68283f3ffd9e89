"""Ops that take functions. The twins are the Python loops that Keras's docstrings describe."""

import functools
import itertools
from typing import Any

import numpy as np

from conformance import Tensor

from ._inputs import indices, signed
from ._table import SIZES, Function, op, table

REVERSE = {"reverse": [False, True]}
rows = signed("steps", 4)
FLAG = Tensor("batch", dtype="int32", values=lambda rng, shape: np.full(shape, shape[0] % 2))


def _scan(f: Function, carry: Any, xs: Any, length: Any, reverse: bool, unroll: Any) -> Any:
    order, ys = slice(None, None, -1 if reverse else 1), []
    for x in [None] * length if xs is None else xs[order]:
        carry, y = f(carry, x)
        ys.append(y)
    return carry, np.stack(ys[order])


def _scanning(f: Function, x: Any, length: int | None, **args: Any) -> Any:
    if length:
        return f(lambda c, _: (c * 0.5 + 1, c), x[0], None, length, **args)
    return f(lambda c, v: (c * 0.5 + v, c - v), x[0], x, length, **args)


def _vectorizing(f: Function, x: Any, form: str) -> Any:
    if form == "signature":
        return f(lambda v: v[0] - v, signature="(n)->(n)")(x)
    if form == "excluded":
        return f(lambda v, line: v * line[0] + line[1], excluded={1})(x, (3, -1))
    return f(lambda v: v * 2 + 1)(x)


def _accumulated(f: Function, x: np.ndarray, reverse: bool, axis: int) -> np.ndarray:
    order = slice(None, None, -1 if reverse else 1)
    return np.stack([*itertools.accumulate(np.moveaxis(x, axis, 0)[order], f)][order], axis)


def _while(goes_on: Function, body: Function, state: Any, maximum_iterations: int | None) -> Any:
    for _ in range(maximum_iterations or 99):
        state = body(*state) if goes_on(*state) else state
    return state


def _mapped(f: Function, x: np.ndarray) -> np.ndarray:
    return np.stack(list(map(f, x)))


def _with_slope(f: Function) -> Function:
    return lambda x: f(x)[0]


def _doubled(x: Any) -> Any:
    return x * 2, lambda *args, upstream=None: (args[-1] if upstream is None else upstream) * 2


OPS = table(
    op(
        "cond",
        [FLAG, signed.tensor("batch", 4)],
        twin=lambda chosen, first, second: first() if chosen else second(),
        how=lambda f, flag, x: f(flag[0] > 0, lambda: x * 2, lambda: x - 1),
        inside=True,
    ),
    op(
        "switch",
        [indices("batch", least=-1, below=4), signed.tensor("batch", 4)],
        twin=lambda index, branches, x: branches[np.clip(index, 0, 2)](x),
        how=lambda f, index, x: f(index[0], [lambda v: v * 2, lambda v: -v, lambda v: v + 3], x),
        inside=True,
    ),
    op(
        "fori_loop",
        rows,
        {"lower": [0, 2], "upper": [3, 2]},
        lambda a, b, body, x: functools.reduce(lambda v, i: body(i, v), range(a, b), x),
        lambda f, x, lower, upper: f(lower, upper, lambda i, v: v * 0.5 + 1, x),
        inside=True,
    ),
    op(
        "while_loop",
        # A frozen loop shows only at another count than the traced one. Keras traces with ones,
        # and other exporters with one of the sizes, whose last numbers differ.
        [indices("steps", least=2, below=4), signed.tensor("steps", 4)],
        {"maximum_iterations": [None, 2]},
        _while,
        lambda f, n, x, **args: f(
            lambda i, v: i < 5, lambda i, v: (i + 1, v * 0.5 + 1), (n[-1] % 3, x), **args
        )[1],
        inside=True,
    ),
    op(
        "scan",
        rows,
        REVERSE | {"unroll": [1, 2], "length": [None, 3]},
        _scan,
        _scanning,
        inside=True,
    ),
    op(
        "associative_scan",
        signed(),
        REVERSE | {"axis": [0, 1, 2]},
        _accumulated,
        lambda f, x, **args: f(lambda a, b: a + b, x, **args),
    ),
    op(
        "map vectorized_map",
        signed(),
        {"rank": [3, 2]},
        _mapped,
        lambda f, x: f(lambda v: v[0] - v, x),
        inside=True,
    ),
    op(
        "vectorize",
        rows,
        {"form": ["scalars", "signature", "excluded"]},
        how=_vectorizing,
        inside=True,
    ),
    op("custom_gradient", rows, twin=_with_slope, how=lambda f, x: f(_doubled)(x), inside=True),
    hard=SIZES,
)
