"""Watches one call of a model on torch for the places where Python looks into a tensor.

A trace records only tensor operations, so what Python made of a value or a size stays as it was.
"""

import builtins
import contextlib
import sys
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

import keras
import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from ... import trees
from ...worker.own_code import is_own, package_of
from ...worker.replacing import replaced
from .size_proxies import Watched, plain, watched

Site = tuple[CodeType, int, int]  # The function, its instruction, and the line of that.
_CONVERSIONS = {
    *("__bool__", "__int__", "__float__", "__index__", "__complex__", "__array__", "__contains__"),
    *("item", "tolist", "numpy", "is_nonzero", "equal", "allclose"),
}
# These functions of Keras's look into a tensor on their caller's behalf.
_ON_BEHALF = {"shape", "cond", "switch", "while_loop", "fori_loop", "convert_to_numpy"}
# The globals of the functions that have read a size. The built-in `range` takes one without asking
# it, so from the next call on they get another.
_SCOPES: dict[int, dict[str, Any]] = {}


@dataclass(frozen=True)
class _Taint:
    on_values: bool = False
    origins: tuple[int, ...] = ()


@dataclass
class Look:
    """All that one place in the user's code saw in one call."""

    on_values: bool = False
    origins: list[tuple[int, ...]] = field(default_factory=list)
    sides: set[bool] = field(default_factory=set)
    converts: bool = False  # To a number, after which nothing can tell what Python does with it.
    limits: set[tuple[float, float]] = field(default_factory=set)  # A size, and its threshold.


class Watch(TorchFunctionMode):
    """With `flipped`, the first truth value at that place is turned round."""

    def __init__(self, flipped: Site | None = None) -> None:
        super().__init__()
        self.looks: dict[Site, Look] = {}
        self.operations: list[str] = []
        self.outputs: list[Any] = []
        self._flipped = flipped
        self._taints = WeakIdKeyDictionary()

    def call(self, model: Any, inputs: Any) -> None:
        tensors = trees.map_leaves(lambda a: keras.ops.convert_to_tensor(a, a.dtype.name), inputs)
        for tensor in trees.flatten(tensors):
            self._taints[tensor] = _Taint(on_values=True)
        with contextlib.ExitStack() as undo, torch.no_grad(), self:
            undo.enter_context(
                replaced({"keras.src.backend.common.dtypes.result_type": _as_numbers})
            )
            for scope in (each for each in list(_SCOPES.values()) if "range" not in each):
                scope["range"] = self._range
                undo.callback(scope.pop, "range")
            outputs = model(tensors, training=False)
        self.outputs = [each for each in trees.flatten(outputs) if each is not None]

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        name = getattr(function, "__name__", "")
        name = function.__self__.__name__ if name == "__get__" else name
        if name in ("shape", "size", "numel", "__len__"):
            return self._sizes(name, result)
        given = trees.flatten([args, kwargs or {}])
        taints = [self._taints.get(each) for each in given if isinstance(each, torch.Tensor)]
        taints += [_Taint(origins=each.origins) for each in given if isinstance(each, Watched)]
        found = [each for each in taints if each]
        origins = tuple(dict.fromkeys(n for each in found for n in each.origins))
        taint = _Taint(any(each.on_values for each in found), origins)
        if name in _CONVERSIONS:
            return self._note(_site(on_behalf=True), result, taint) if found else result
        made = [each for each in trees.flatten(result) if isinstance(each, torch.Tensor)]
        self.operations += [name] * bool(made)
        for tensor in (args[:1] if name == "__setitem__" else made) if found else ():
            self._taints[tensor] = taint
        return result

    def _sizes(self, name: str, result: Any) -> Any:
        if (frame := _own_frame(on_behalf=True)) is None:
            return result
        if name == "__len__":
            return self._note(_site(on_behalf=False), result, _Taint(origins=(result,)))
        _SCOPES[id(frame.f_globals)] = frame.f_globals
        if isinstance(result, int):
            return watched(result, (result,), self._decided)
        return torch.Size([watched(size, (size,), self._decided) for size in result])

    def _range(self, *numbers: Any) -> range:
        for size in (each for each in numbers if isinstance(each, Watched)):
            self._decided(plain(size), size, None)
        return builtins.range(*numbers)

    def _decided(self, answer: Any, size: Watched, other: Any) -> Any:
        site = _site(on_behalf=False)
        answer = self._note(site, answer, _Taint(origins=size.origins))
        if site and other is not None:
            self.looks[site].limits.add((plain(size), plain(other)))
        return answer

    def _note(self, site: Site | None, answer: Any, taint: _Taint) -> Any:
        if site is None:
            return answer
        is_first, look = site not in self.looks, self.looks.setdefault(site, Look())
        look.on_values |= taint.on_values
        look.origins.append(taint.origins)
        if not isinstance(answer, bool):
            look.converts = True
            return answer
        look.sides.add(answer)
        return answer != (is_first and site == self._flipped)


def _as_numbers(result_type: Any, *dtypes: Any) -> Any:
    """Keras takes the dtype of a number from its exact class, and knows none for a watched size."""
    is_watched = (isinstance(each, type) and issubclass(each, Watched) for each in dtypes)
    pairs = zip(dtypes, is_watched, strict=True)
    return result_type(*(each.__bases__[-1] if watched else each for each, watched in pairs))


def _own_frame(on_behalf: bool) -> FrameType | None:
    """The user's frame that asked: itself or, if `on_behalf`, through Keras's control flow."""
    frame: FrameType | None = sys._getframe(1)
    through: list[str] = []
    while frame and not is_own(frame.f_code):
        if package_of(frame.f_code.co_filename) == "keras":
            through.append(frame.f_code.co_name)
            if frame.f_code.co_filename.endswith("layers/layer.py"):
                return None
        frame = frame.f_back
    return frame if not through or (on_behalf and through[-1] in _ON_BEHALF) else None


def _site(on_behalf: bool) -> Site | None:
    frame = _own_frame(on_behalf)
    return frame and (frame.f_code, frame.f_lasti, frame.f_lineno)
