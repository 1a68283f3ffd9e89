"""A decision by a size or a value as a branch, be it `ops.cond` or an `if` in a custom layer.

A layer that decides something is called again with the decision turned round, and the file chooses
between the two results. A side that raises is one that the model refuses, and is left out.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

from conformance import Remedy

from . import _nesting
from ._control_flow import choose, truth
from ._frameworks import keras, torch
from ._trace import SYMBOLIC, tensor

_MOST_DECISIONS = 6  # In one call. Each may double the work, and more are likely to be a loop.


@dataclass
class _Call:
    """One call of a layer. The first decisions get these `answers`, and the later ones are true."""

    answers: list[bool]
    conditions: list[Any] = field(default_factory=list)


_CALLS: list[_Call] = []


def _is_open(condition: Any) -> bool:
    if isinstance(condition, torch.SymBool):
        known = torch.fx.experimental.symbolic_shapes.statically_known_true
        return not (known(condition) or known(torch.sym_not(condition)))
    return torch._subclasses.fake_tensor.is_fake(condition) and condition.constant is None


def _decide(original: Any, condition: Any) -> Any:
    if not (_CALLS and _is_the_models(sys._getframe(2)) and _is_open(condition)):
        return NotImplemented
    call = _CALLS[-1]
    call.conditions.append(truth(condition))
    if len(call.conditions) > _MOST_DECISIONS:
        raise RuntimeError("a loop in Python depends on a size or a value. Use ops.while_loop")
    return [*call.answers, True][min(len(call.conditions) - 1, len(call.answers))]


def _merged(condition: Any, first: Any, second: Any) -> Any:
    keras.tree.assert_same_structure(first, second)
    sides = [[y for y in keras.tree.flatten(side) if y is not None] for side in (first, second)]
    masks = [[getattr(y, "_keras_mask", None) for y in side] for side in sides]
    chosen = iter(results := choose(condition, *([tensor(y) for y in side] for side in sides)))
    for y, *pair in zip(results, *masks, strict=True):
        if all(mask is not None for mask in pair):
            y._keras_mask = choose(condition, pair[:1], pair[1:])[0]
    return keras.tree.map_structure(lambda y: None if y is None else next(chosen), first)


def _explore(run: Callable[[], Any], answers: list[bool]) -> Any:
    """The result for all that begins with these answers, or the error if all of that raises."""
    _CALLS.append(call := _Call(answers))
    try:
        result = run()
    except Exception as error:
        if not (call.conditions and _is_deliberate(error)):
            raise
        result = error
    finally:
        _CALLS.pop()
    for place in reversed(range(len(answers), len(call.conditions))):
        other = _explore(run, [*answers, *[True] * (place - len(answers)), False])
        if isinstance(result, Exception):
            result = other
        elif not isinstance(other, Exception):
            result = _merged(call.conditions[place], result, other)
    return result


def _is_the_models(frame: Any) -> bool:
    from conformance.worker.own_code import is_own

    return is_own(frame.f_code) and frame.f_globals.get("__package__") != __package__


def _is_deliberate(error: Exception) -> bool:
    from conformance.worker.own_code import raising_frame

    return (frame := raising_frame(error)) is not None and _is_the_models(frame)


def _explored(run: Callable[[], Any]) -> Any:
    if isinstance(result := _explore(run, []), Exception):
        raise result
    return result


def _cond(original: Any, pred: Any, true_fn: Any, false_fn: Any) -> Any:
    if not _is_open(pred):
        return NotImplemented
    return _merged(truth(pred), _explored(true_fn), _explored(false_fn))


def _switch(original: Any, index: Any, branches: Any, *operands: Any) -> Any:
    index, result = tensor(index), branches[-1](*operands)
    for place in reversed(range(len(branches) - 1)):
        result = _merged(truth(index <= place), branches[place](*operands), result)
    return result


@contextlib.contextmanager
def _during() -> Iterator[None]:
    call = keras.Operation.__call__

    def explored(*args: Any, **options: Any) -> Any:
        return _explored(lambda: call(*args, **options))

    with mock.patch.object(keras.Operation, "__call__", explored), _nesting.during():
        yield


REMEDY = Remedy(
    "branches",
    "both sides of its decision written as a branch",
    cures=["traced-branch"],
    runners=SYMBOLIC,
    cases=["models/cond"],
    keeps_branches=True,
    during=_during,
    edit=_nesting.edit,
    replaces={
        "backend.core.cond": _cond,
        "backend.core.switch": _switch,
        "torch.Tensor.__bool__": _decide,
        "torch.SymBool.__bool__": _decide,
    },
)
