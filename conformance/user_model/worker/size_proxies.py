"""Sizes that behave as numbers do, and report each time that Python decides something by one."""

import math
import operator
from collections.abc import Callable
from typing import Any

# Gets what Python was told, the size, and what it was compared with. Returns what Python is told.
Listener = Callable[[Any, "Watched", Any], Any]


class Watched:
    """`origins` holds the lengths of the axes that the number was worked out from."""

    origins: tuple[int, ...]
    listener: Listener


class _Whole(Watched, int):
    pass


class _Real(Watched, float):
    pass


def watched(number: Any, origins: tuple[int, ...], listener: Listener) -> Any:
    if type(number) not in (int, float):
        return number
    made = (_Whole if isinstance(number, int) else _Real)(number)
    made.origins, made.listener = origins, listener
    return made


def plain(number: Any) -> Any:
    if isinstance(number, _Whole):
        return int.__int__(number)
    return float.__float__(number) if isinstance(number, _Real) else number


def _arithmetic(function: Callable[..., Any], swapped: bool = False) -> Callable[..., Any]:
    def method(self: Watched, *others: Any) -> Any:
        if not all(isinstance(other, int | float) for other in others):
            return NotImplemented
        operands = (*others, self) if swapped else (self, *others)
        origins = tuple(n for each in operands for n in getattr(each, "origins", ()))
        return watched(function(*map(plain, operands)), origins, self.listener)

    return method


def _deciding(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Watched, *others: Any) -> Any:
        if not all(isinstance(other, int | float) for other in others):
            return NotImplemented
        origins = self.origins + tuple(n for each in others for n in getattr(each, "origins", ()))
        size = watched(plain(self), origins, self.listener)
        return self.listener(function(plain(self), *map(plain, others)), size, *others or [None])

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Watched, f"__{_name}__", _arithmetic(getattr(operator, _name)))
    setattr(Watched, f"__r{_name}__", _arithmetic(getattr(operator, _name), swapped=True))
for _name in ("neg", "abs"):
    setattr(Watched, f"__{_name}__", _arithmetic(getattr(operator, _name)))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Watched, f"__{_name}__", _deciding(getattr(operator, _name)))
for _function in (bool, int, float, round, math.ceil, math.floor, math.trunc):
    setattr(Watched, f"__{_function.__name__}__", _deciding(_function))
Watched.__hash__ = lambda self: hash(plain(self))  # type: ignore[method-assign]
