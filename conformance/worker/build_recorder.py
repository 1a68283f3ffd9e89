"""Notes which classes and ops a case calls while it builds, and with what.

`get_config` cannot tell this: it is under test, and has dropped arguments. The build is watched
through a profile hook, so nothing is patched, and no verdict comes from a watched build.
"""

import functools
import inspect
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import keras

from ..cases.case import Case
from ..records.observation import Failure
from . import build
from .attempt import attempt

_KERAS = str(Path(keras.__file__).parent)
# A case may call these methods to prepare a layer.
_METHODS = ("adapt", "add", "build", "enable_lora", "quantize", "set_vocabulary", "set_weights")
_WATCHED = frozenset(["__init__", "__call__", *_METHODS])


@dataclass
class RecordedCall:
    """A constructor, an op, or the call of a layer or of one of its methods."""

    target: Any  # A class, a function, or the layer that was called.
    arguments: dict[str, Any]  # By parameter; `*args` and `**kwargs` stand under their own names.
    function: Any  # The function whose signature the arguments belong to.
    direct: bool  # Made by the case, and not by Keras on its behalf.
    result: Any = None
    method: str | None = None
    is_inner_op: bool = False  # Keras's own code called it, as an initializer does.


@dataclass
class Recording:
    calls: list[RecordedCall] = field(default_factory=list)
    model: Any = None
    failure: Failure | None = None
    returns_model: bool = False


def record(case: Case, /, **changed: Any) -> Recording:
    recording = Recording()
    open_calls: dict[FrameType, RecordedCall] = {}
    constructed: dict[int, Any] = {}
    functions = _public_functions()

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and (call := open_calls.pop(frame, None)):
            if not inspect.isclass(call.target):
                call.result = result
        elif event == "call" and (call := _recognise(frame, functions, constructed)):
            call.direct = not open_calls
            call.is_inner_op = bool(open_calls) and frame.f_code in functions and _by_keras(frame)
            open_calls[frame] = call
            recording.calls.append(call)

    def watched() -> Any:
        sys.setprofile(watch)
        try:
            return build.make_model(case, **changed)
        finally:
            sys.setprofile(None)

    with build.settings(case):
        built = attempt("build", watched)
    if isinstance(built, Failure):
        recording.failure = built
    else:
        recording.model = built
        fed = [call.result for call in recording.calls if call.direct][: len(case.tensors)]
        own = build.is_functional(built) and any(built.inputs[0] is each for each in fed)
        recording.returns_model = not own
    return recording


def _by_keras(frame: FrameType) -> bool:
    return frame.f_back is not None and frame.f_back.f_code.co_filename.startswith(_KERAS)


def _recognise(
    frame: FrameType, functions: dict[CodeType, Any], constructed: dict[int, Any]
) -> RecordedCall | None:
    code = frame.f_code
    if code in functions:
        return RecordedCall(functions[code], frame_arguments(frame), functions[code], False)
    if code.co_name not in _WATCHED or not code.co_argcount:
        return None
    instance: Any = frame.f_locals.get(code.co_varnames[0])
    if code.co_name in _METHODS:
        method = getattr(type(instance), code.co_name, None)
        if not isinstance(instance, keras.layers.Layer) or method is None:
            return None
        if inspect.unwrap(method).__code__ is not code:
            return None
        return RecordedCall(
            instance, frame_arguments(frame, skip=1), method, False, method=code.co_name
        )
    if code.co_name == "__call__":
        # An operation counts only when the case made it: `keras.ops` makes its own.
        is_layer = isinstance(instance, keras.layers.Layer)
        caller = _layer_call() if is_layer else _operation_call()
        if code is not caller.__code__ or not (is_layer or id(instance) in constructed):
            return None
        return RecordedCall(instance, frame_arguments(frame, skip=1), caller, False)
    initialiser = inspect.unwrap(type(instance).__init__)
    if id(instance) in constructed or getattr(initialiser, "__code__", None) is not code:
        return None
    is_keras = code.co_filename.startswith(_KERAS) and hasattr(type(instance), "get_config")
    if not is_keras and not isinstance(instance, keras.Operation):
        return None
    constructed[id(instance)] = instance  # Keeping the instance stops Python from reusing its id.
    return RecordedCall(
        type(instance), frame_arguments(frame, skip=1), initialiser, False, instance
    )


def frame_arguments(frame: FrameType, skip: int = 0) -> dict[str, Any]:
    names, star, double_star, values = inspect.getargvalues(frame)
    arguments = {name: values[name] for name in names[skip:]}
    if star:
        arguments[star] = tuple(values[star])
    if double_star:
        arguments[double_star] = dict(values[double_star])
    return arguments


@functools.cache
def _layer_call() -> Any:
    return inspect.unwrap(keras.layers.Layer.__call__)


@functools.cache
def _operation_call() -> Any:
    return inspect.unwrap(keras.Operation.__call__)


@functools.cache
def _public_functions() -> dict[CodeType, Any]:
    """Ops, the function forms of layers such as `add`, and the operators of a symbolic tensor."""
    modules = [keras.ops, keras.ops.image, keras.ops.linalg, keras.activations, keras.layers]
    found = [keras.Input, keras.saving.load_model]
    for module in [*modules, keras.applications]:
        found += [function for _, function in inspect.getmembers(module, inspect.isfunction)]
    for name, function in inspect.getmembers(keras.KerasTensor, inspect.isfunction):
        if name.startswith("__") and name not in ("__init__", "__repr__", "__iter__", "__bool__"):
            found.append(function)
    return {inspect.unwrap(function).__code__: function for function in found}


def given_arguments(call: RecordedCall) -> dict[str, Any]:
    """The arguments that differ from their defaults, by name. `*args` is one tuple, under `*`."""
    function, arguments = call.function, call.arguments
    if function in (_layer_call(), _operation_call()):
        function = call.target.call
        bound = inspect.signature(function).bind_partial(*arguments["args"])
        arguments = {**bound.arguments, **arguments["kwargs"]}
    parameters = inspect.signature(function).parameters
    given: dict[str, Any] = {}
    for name, value in arguments.items():
        parameter = parameters.get(name)
        if parameter and parameter.kind is parameter.VAR_KEYWORD:
            given |= value
        elif parameter and parameter.kind is parameter.VAR_POSITIONAL:
            given |= {"*": value} if value else {}
        elif not parameter or not is_default(value, parameter.default):
            given[name] = value
    return given


def is_default(value: Any, default: Any) -> bool:
    plain = isinstance(default, str | int | float | tuple) and type(value) is type(default)
    return value is default or (plain and repr(value) == repr(default))
