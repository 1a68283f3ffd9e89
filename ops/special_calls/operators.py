"""Python's operators, on symbolic tensors and on variables. NumPy arrays are the twin."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table

from .._table import Function
from ._calls import Call, call, calls, eager_calls
from ._inputs import dealt, flags, numbers

ARITHMETIC: dict[str, Function] = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "truediv": lambda x, y: x / y,
    "floordiv": lambda x, y: x // y,
    "mod": lambda x, y: x % y,
    "pow": lambda x, y: x**y,
    "lt": lambda x, y: x < y,
    "le": lambda x, y: x <= y,
    "gt": lambda x, y: x > y,
    "ge": lambda x, y: x >= y,
    "ne": lambda x, y: x != y,
}
LOGIC: dict[str, Function] = {
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "xor": lambda x, y: x ^ y,
}
KEYS: dict[str, Function] = {
    "negative": lambda x: x[-2, :, -1],
    "slice": lambda x: x[1:],
    "past_the_ends": lambda x: x[-9:2, 1:9],
    "new_axes": lambda x: x[:, None, ..., None],
}
# Whole numbers, so that comparisons meet equal operands and no rounding decides a quotient.
COUNTS = dealt(3, 4, of=[1, 2, 3, 5])


def _both_ways(name: str, operator: Function, x: Tensor, scalar: Any) -> Iterator[list[Any]]:
    yield [name, "tensors", [x, x], operator]
    yield [name, "reflected", [x], lambda x: operator(scalar, x)]


def _shared() -> Iterator[list[Any]]:
    """The name, the form, the inputs and the expression."""
    for name, operator in ARITHMETIC.items():
        yield from _both_ways(name, operator, COUNTS, 3)
    for name, operator in LOGIC.items():
        yield from _both_ways(name, operator, flags(3, 4), name != "or")
    yield ["matmul", "tensors", [numbers(3, 4), numbers(4, 2)], lambda x, y: x @ y]
    yield ["matmul", "reflected", [numbers(2, 4)], lambda x: x.__rmatmul__(np.tri(3, 2, 0, "f"))]
    yield ["neg", "tensors", [numbers(3, 4)], lambda x: -x]
    yield ["abs", "tensors", [numbers(3, 4)], lambda x: abs(x)]
    yield ["invert", "tensors", [flags(3, 4)], lambda x: ~x]
    for form, key in KEYS.items():
        yield ["getitem", form, [numbers(3, 4, 5)], key]


def _on_variables(expression: Function) -> Function:
    return lambda *x: expression(*[keras.Variable(each, trainable=False) for each in x])


def _rounded(wrap: Function) -> list[Call]:
    x = numbers(3, 4)
    return call("round", "whole", x, subject=wrap(lambda x: round(x))) + call(
        "round", "digits", x, lambda x: x.round(1), subject=wrap(lambda x: round(x, 1))
    )


_OF_VARIABLES: list[list[Any]] = [
    *_shared(),
    *_both_ways("eq", lambda x, y: x == y, COUNTS, 3),
    ["pos", "tensors", [numbers(3, 4)], lambda x: +x],
]

CASES = Table(
    [
        calls(
            "operators",
            *(call(name, form, x, f, subject=f) for name, form, x, f in _shared()),
            _rounded(lambda f: f),
        ),
        eager_calls(
            "variable_operators",
            *(
                call(name, form, x, f, subject=_on_variables(f))
                for name, form, x, f in _OF_VARIABLES
            ),
            _rounded(_on_variables),
        ),
    ]
)
