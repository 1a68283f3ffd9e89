"""Loops and branches in a trace, which is flat.

Each body is traced once, in line, between marker nodes. `_nesting.py` then moves the nodes of each
body into a graph of their own. So a body may use any tensor from outside, and any Python.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ._frameworks import torch
from ._trace import OUR_DOMAIN, like, node, number

Tensors = Sequence[Any]
_NUMBERS = itertools.count()


def _marker(name: str, inputs: Tensors, shapes: Sequence[Any]) -> list[Any]:
    # The number keeps an optimizer from taking two markers for one.
    return list(node(f"{OUR_DOMAIN}::{name}", inputs, shapes, number=next(_NUMBERS)))


def _enter(start: Any, carried: Tensors) -> list[Any]:
    return _marker("Enter", [start, *carried], [((), torch.int64), *map(like, carried)])


def _as_before(new: Tensors, old: Tensors) -> list[Any]:
    return [a.to(b.dtype).expand(b.shape).contiguous() for a, b in zip(new, old, strict=True)]


def repeat(
    count: Any, carried: Tensors, body: Callable[[Any, Tensors], tuple[Tensors, Tensors]]
) -> tuple[list[Any], list[Any]]:
    """`body(step, carried)` returns what it carries on, and what is to be stacked."""
    step, *inner = _enter(torch.arange(count), carried)
    new, each = body(step, inner)
    shapes = [*map(like, carried), *(((count, *y.shape), y.dtype) for y in each)]
    results = _marker("Repeat", [step, *inner, *_as_before(new, inner), *each], shapes)
    return results[: len(carried)], results[len(carried) :]


def repeat_while(
    goes_on: Callable[[Tensors], Any], carried: Tensors, body: Callable[[Tensors], Tensors]
) -> list[Any]:
    carried = [truth(goes_on(carried)), *carried]
    step, *inner = _enter(carried[0], carried)
    new = _as_before(body(inner[1:]), inner[1:])
    inputs = [step, *inner, truth(goes_on(new)), *new]
    return _marker("While", inputs, list(map(like, carried)))[1:]


def truth(condition: Any) -> Any:
    if torch.is_tensor(condition):
        return condition.to(torch.bool).reshape(())
    return torch.scalar_tensor(condition, dtype=torch.bool)


def choose(condition: Any, first: Tensors, second: Tensors) -> list[Any]:
    """Only what the chosen side needs is computed. `condition` comes from `truth`."""

    def size(a: Any, b: Any) -> Any:
        if torch.fx.experimental.symbolic_shapes.statically_known_true(a == b):
            return a
        either = torch.where(condition, number(a), number(b)).item()
        torch._check(either >= 1)
        return either

    pairs = list(zip(first, second, strict=True))
    kinds = [torch.promote_types(a.dtype, b.dtype) for a, b in pairs]
    shapes = [[size(*sizes) for sizes in zip(a.shape, b.shape, strict=True)] for a, b in pairs]
    sides = [x.to(kind) for x, kind in zip([*first, *second], kinds * 2, strict=True)]
    return _marker("Choose", [condition, *sides], list(zip(shapes, kinds, strict=True)))
