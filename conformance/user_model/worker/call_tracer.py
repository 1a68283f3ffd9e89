"""Notes the layers and ops that one call of a model goes through. It imports Keras.

A subclassed model has no graph to walk, so the call itself is watched, through a profile hook.
Nothing is patched, and no cell is judged on a watched call.
"""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

import keras

from ...worker.build import is_functional
from ...worker.own_code import is_own, package_of

_INTERPOLATING = ("resize", "affine_transform", "perspective_transform", "map_coordinates")


@dataclass(eq=False)
class TracedCall:
    operation: Any
    arguments: Any  # `(args, kwargs)`.
    masks: dict[int, Any]  # By the `id` of the tensor that carried it in.
    parent: "TracedCall | None"
    result: Any = None
    children: list["TracedCall"] = field(default_factory=list)
    got_mask: bool | None = None  # `None` unless its `call` takes one.
    # For each function of `keras.ops` that the user's own code calls in it, the first such line.
    ops: dict[str, str] = field(default_factory=dict)

    @property
    def lost_its_mask(self) -> bool:
        """Keras promises to pass the mask as `mask` only where one argument holds tensors."""
        arguments = [*self.arguments[0], *self.arguments[1].values()]
        holders = [a for a in arguments if any(map(is_tensor, keras.tree.flatten(a)))]
        return self.got_mask is False and bool(self.masks) and len(holders) == 1


def trace(model: Any, inputs: Any) -> list[TracedCall]:
    return steps_of(lambda: model(inputs, training=False))


def steps_of(call: Callable[[], object]) -> list[TracedCall]:
    """The layer and op calls that `call` makes, in order, but not those inside built-in layers."""
    layer_call = inspect.unwrap(keras.layers.Layer.__call__).__code__
    operation_call = inspect.unwrap(keras.Operation.__call__).__code__
    steps: list[TracedCall] = []
    running: list[tuple[FrameType, TracedCall]] = []

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and running and running[-1][0] is frame:
            running.pop()[1].result = result
        elif event == "call" and running and (caller := _own_caller_of_op(frame)):
            place = f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}"
            running[-1][1].ops.setdefault(frame.f_code.co_name, place)
        elif event == "call" and frame.f_code.co_name == "call" and running:
            step, given = running[-1][1], frame.f_locals
            is_its_own = given.get("self") is step.operation and _is_outermost(step, frame)
            if is_its_own and "mask" in given:
                step.got_mask = any(each is not None for each in keras.tree.flatten(given["mask"]))
        elif event == "call" and (frame.f_code is layer_call or frame.f_code is operation_call):
            operation, parent = frame.f_locals["self"], running[-1][1] if running else None
            is_layer = isinstance(operation, keras.layers.Layer)
            if is_layer != (frame.f_code is layer_call) or not _is_visible(parent, is_layer):
                return
            arguments = (list(frame.f_locals["args"]), dict(frame.f_locals["kwargs"]))
            carried = {id(leaf): _mask_of(leaf) for leaf in keras.tree.flatten(arguments)}
            masks = {key: mask for key, mask in carried.items() if mask is not None}
            steps.append(step := TracedCall(operation, arguments, masks, parent))
            running.append((frame, step))
            if parent:
                parent.children.append(step)

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(before if callable(before) else None)
    return steps


def _own_caller_of_op(frame: FrameType) -> FrameType | None:
    module, caller = frame.f_globals.get("__name__", ""), frame.f_back
    is_op = module.startswith("keras.src.ops.") and frame.f_code.co_name in frame.f_globals
    return caller if is_op and caller and is_own(caller.f_code) else None


def _is_outermost(step: TracedCall, frame: FrameType) -> bool:
    """A layer passes what it likes to the `call` of its base class."""
    own = getattr(inspect.unwrap(type(step.operation).call), "__code__", None)
    return frame.f_code is own


def _is_visible(parent: TracedCall | None, is_layer: bool) -> bool:
    if parent is None or is_functional(parent.operation):
        return True
    return is_layer and not is_built_in(parent.operation)


def is_built_in(operation: Any) -> bool:
    """Whether it is one of Keras's own layers or ops, and not a model."""
    return type(operation).__module__.startswith("keras.") and not isinstance(
        operation, keras.Model
    )


def _mask_of(tensor: Any) -> Any:
    """Keras keeps the mask of a NumPy or JAX array in a table, since those take no attributes."""
    return keras.src.backend.common.masking.get_keras_mask(tensor) if is_tensor(tensor) else None


def is_tensor(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def watch_numerics(model: Any, inputs: Any) -> tuple[set[str], int]:
    """The dtypes that the user's own code casts to, and the longest axis that is interpolated."""
    dtypes, longest = set(), 0

    def watch(frame: FrameType, event: str, result: Any) -> None:
        nonlocal longest
        name, caller = frame.f_code.co_name, frame.f_back
        if event != "call" or package_of(frame.f_code.co_filename) != "keras":
            return
        if name == "cast" and caller and is_own(caller.f_code):
            dtypes.add(str(frame.f_locals.get("dtype")))
        elif name in _INTERPOLATING and frame.f_locals.get("interpolation") != "nearest":
            images = frame.f_locals.get("images", frame.f_locals.get("inputs"))
            longest = max([longest, *map(int, getattr(images, "shape", ())[-3:-1])])

    sys.setprofile(watch)
    try:
        model(inputs, training=False)
    finally:
        sys.setprofile(None)
    return dtypes, longest
