"""Ops that take functions, on symbolic and on nested tensors, and those that differentiate."""

import functools
import itertools
from typing import Any

import numpy as np
from keras import ops

from conformance.cases.grid import Table

from .._table import Function
from ._calls import call, calls, eager_calls
from ._inputs import given, numbers

ROWS, START = numbers(5, 3), numbers(3)


def _scan(f: Function, carry: Any, xs: Any = None, length: int = 0, reverse: bool = False) -> Any:
    order, ys = slice(None, None, -1 if reverse else 1), []
    steps = (
        [None] * length
        if xs is None
        else list(zip(*xs, strict=True))
        if isinstance(xs, tuple)
        else xs
    )
    for x in steps[order]:
        carry, y = f(carry, x)
        ys.append(y)
    return carry, np.stack(ys[order])


def _mapped(f: Function, xs: Any) -> np.ndarray:
    return np.stack([f(x) for x in (zip(*xs, strict=True) if isinstance(xs, tuple) else xs)])


def _while(goes_on: Function, body: Function, state: Any, maximum_iterations: int = 99) -> Any:
    for _ in range(maximum_iterations):
        each = state if isinstance(state, tuple) else (state,)
        state = body(*each) if goes_on(*each) else state
    return state


def _accumulated(f: Function, xs: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    steps = itertools.accumulate(zip(*xs, strict=True), f)
    return tuple(np.stack(each) for each in zip(*steps, strict=True))


def _for(lower: int, upper: int, body: Function, x: np.ndarray) -> np.ndarray:
    return functools.reduce(lambda v, i: body(i, v), range(lower, upper), x)


def _chain(first: Any, second: Any) -> Any:
    """Composes two affine maps, so the order of the two matters."""
    return first[0] * second[0], first[1] * second[0] + second[1]


def _slopes(form: str, subject: Function, twin: Function) -> Any:
    return call("grad", form, [ROWS, ROWS], twin, subject=subject)


def _forward(form: str, subject: Function, twin: Function) -> Any:
    return call("jvp", form, [ROWS, ROWS], twin, subject=subject)


def _tripled(x: Any, y: Any) -> Any:
    """A product that states three times its true slope for `x`."""

    def slopes(*args: Any, upstream: Any = None) -> Any:
        upstream = args[-1] if upstream is None else upstream
        return upstream * y * 3, upstream * x

    return x * y, slopes


def _branching(form: str, chosen: int) -> Any:
    return call(
        "cond",
        form,
        given([chosen]),
        lambda x: np.full(2, 2.0 if x[0] else 3.0),
        subject=lambda x: ops.cond(
            x[0] > 0, lambda: ops.ones((2,)) * 2, lambda: ops.ones((2,)) * 3
        ),
        vacuous=True,
    )


CASES = Table(
    [
        calls(
            "symbolic_functions",
            call(
                "map vectorized_map",
                "tensor",
                ROWS,
                _mapped,
                lambda f, x: f(lambda v: v[0] - v[1:], x),
            ),
            call(
                "map vectorized_map",
                "nested",
                [ROWS, numbers(5, 1)],
                _mapped,
                lambda f, *x: f(lambda v: v[0] - v[1], x),
            ),
            call(
                "scan",
                "tensor",
                [START, ROWS],
                _scan,
                lambda f, *x: f(lambda c, v: (c * 0.5 + v, c - v), *x, reverse=True),
            ),
            call(
                "scan",
                "length",
                START,
                _scan,
                lambda f, x: f(lambda c, _: (c * 0.5 + 1, c), x, length=4),
            ),
            call(
                "scan",
                "nested",
                [START, ROWS, ROWS],
                _scan,
                lambda f, start, *x: f(lambda c, v: (c * 0.5 + v[0], c - v[1]), start, x),
            ),
            call(
                "associative_scan", "nested", [ROWS, ROWS], _accumulated, lambda f, *x: f(_chain, x)
            ),
            call(
                "fori_loop", "tensor", ROWS, _for, lambda f, x: f(1, 4, lambda i, v: v * 0.5 + 1, x)
            ),
            call(
                "while_loop",
                "tensor",
                given([1, 2]),
                _while,
                lambda f, x: f(lambda v: v[0] < 50, lambda v: v * 3, x, maximum_iterations=2),
                vacuous=True,
            ),
            call(
                "while_loop",
                "nested",
                [given([1]), ROWS],
                _while,
                lambda f, *x: f(lambda i, v: i[0] < 4, lambda i, v: (i + 1, v * 0.5 + 1), x),
            ),
            call(
                "switch",
                "tensor",
                [given([1]), ROWS, START],
                lambda index, branches, *x: branches[index](*x),
                lambda f, index, *x: f(index[0], [lambda a, b: a + b, lambda a, b: a - b], *x),
            ),
            _branching("true", 1),
            _branching("false", 0),
        ),
        eager_calls(
            "derivatives",
            _slopes(
                "first", lambda x, y: ops.grad(lambda a, b: a * a * b)(x, y), lambda x, y: 2 * x * y
            ),
            _slopes(
                "last", lambda x, y: ops.grad(lambda a, b: a * a * b, 1)(x, y), lambda x, y: x * x
            ),
            _slopes(
                "several",
                lambda x, y: ops.grad(lambda a, b: a * a * b, (1, 0))(x, y),
                lambda x, y: (x * x, 2 * x * y),
            ),
            _slopes(
                "nested",
                lambda x, y: ops.grad(lambda v, by: v[0] * v[1] * by)((x, y), by=3.0),
                lambda x, y: (3 * y, 3 * x),
            ),
            _slopes(
                "unused",
                lambda x, y: sum(ops.grad(lambda a, b: a * a, (0, 1))(x, y)),
                lambda x, y: 2 * x,
            ),
            _slopes(
                "stopped",
                lambda x, y: ops.grad(lambda a: a * ops.stop_gradient(a) * y)(x),
                lambda x, y: x * y,
            ),
            _slopes(
                "custom",
                lambda x, y: ops.grad(ops.custom_gradient(_tripled), (0, 1))(x, y),
                lambda x, y: (3 * y, x),
            ),
            _forward(
                "plain",
                lambda x, y: ops.jvp(lambda a: a * a, (x,), (y,)),
                lambda x, y: (x * x, 2 * x * y),
            ),
            _forward(
                "auxiliary",
                lambda x, y: ops.jvp(lambda a: (a * a, a + 1), (x,), (y,), has_aux=True),
                lambda x, y: (x * x, 2 * x * y, x + 1),
            ),
        ),
    ]
)
