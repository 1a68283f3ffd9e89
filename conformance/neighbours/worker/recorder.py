"""Writes down the calls that some code makes to Keras's public API. Nothing is patched."""

import builtins
import contextlib
import inspect
import keyword
import operator
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from types import CodeType, FrameType
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases.weights_and_inputs import as_dtype
from ...explain.value_source import NoSource, SourceWriter
from ...explain.worker.first_values import first_values
from ...worker.build_recorder import frame_arguments, is_default
from ...worker.to_numpy import to_outputs
from ..script import Array, Code, Step
from . import helpers, public_api

_KERAS = str(Path(keras.__file__).parent)
_TAKEN = {
    *(*vars(helpers), *vars(builtins), *keyword.kwlist),
    *("y", "first", "gradient", "original", "copy", "compute", "inputs", "all", "operator"),
}
_PARTS = ("variables", "layers", "metrics", "optimizer", "inputs", "outputs")
# These only read, and a script looks at every object in the end anyway.
_READING = ("numpy", "get_weights", "convert_to_numpy", "backend", "shape", "ndim", "is_tensor")
_MOST_STEPS, _MOST_VALUES = 40, 50_000


class Recorder(SourceWriter):
    """With `is_about_ops`, it looks through custom layers to the ops that they call."""

    def __init__(self, *, is_about_ops: bool = False) -> None:
        super().__init__(first_values)
        self.steps: list[Step] = []
        self.arrays: dict[str, Array] = {}
        self._is_about_ops = is_about_ops
        self._objects: dict[str, Any] = {}
        self._held: list[Any] = []  # So that no `id` is given out again.
        self._open: FrameType | None = None
        self._step: tuple[Step, Any] | None = None

    @property
    def head(self) -> str:
        return "\n".join([*self.imports, *self.definitions.values()])

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        functions = public_api.functions()

        def watch(frame: FrameType, event: str, result: Any) -> None:
            if self._open is not None:
                if event == "return" and frame is self._open:
                    self._close(result)
            elif event == "call" and len(self.steps) < _MOST_STEPS and _is_called_directly(frame):
                try:
                    self._begin(frame, functions.get(frame.f_code))
                except NoSource:  # The steps that need its result are left out in the same way.
                    self._open, self._step = frame, None

        sys.setprofile(watch)
        try:
            yield
        finally:
            sys.setprofile(None)

    def feed(self, name: str, stand_in: Any, array: Array) -> Code:
        name = self._fresh(name)
        self.arrays[name] = array
        self._know(name, stand_in)
        return Code(name)

    def value(self, value: Any, name: str = "") -> Any:
        """The value as a script holds it."""
        if isinstance(value, PurePath) or (isinstance(value, str) and value.startswith("/")):
            return Path(value).name
        if isinstance(value, bool | int | float | str | bytes | slice | None) or value is Ellipsis:
            is_plain = not isinstance(value, np.generic)
            return value if is_plain else Code(f"np.{type(value).__name__}({value.item()!r})")  # type: ignore[union-attr]
        if id(value) in self.lookups or self._find_part(value):
            return Code(self.lookups[id(value)])
        if isinstance(value, keras.KerasTensor) and not hasattr(value, "_keras_history"):
            return Code(f"keras.KerasTensor({tuple(value.shape)}, {value.dtype!r})")
        if isinstance(value, dict):
            return {key: self.value(each, str(key)) for key, each in value.items()}
        if isinstance(value, list | tuple):
            listed = [self.value(each, f"{name}_{i}") for i, each in enumerate(value)]
            return listed if isinstance(value, list) else tuple(listed)
        if hasattr(value, "shape") and hasattr(value, "dtype") and not inspect.isclass(value):
            return self.feed(name, value, _as_array(value))
        return Code(public_api.names()[value] if _is_public(value) else self.spell(value))

    def _begin(self, frame: FrameType, function: Any) -> None:
        code = frame.f_code
        if function is not None:
            is_getter = function.__module__.endswith("config") and not code.co_argcount
            if is_getter or code.co_name in _READING or "tree" in function.__module__:
                self._open, self._step = frame, None
            else:
                name = public_api.names()[function]
                self._start(frame, "function", name, code.co_name, function, function)
            return
        it = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        method = getattr(it if inspect.isclass(it) else type(it), code.co_name, None)
        if it is None or _code_of(method) is not code:
            return
        if hasattr(it, "shape" if code.co_name.startswith("__") else " ") and _is_ours(frame):
            self._operator(frame, it)
        is_shell = self._is_about_ops and isinstance(it, keras.Layer) and not _is_keras(type(it))
        if self._open or is_shell or not any(map(_is_public, _classes(it))):
            return
        if code.co_name == "__init__" and id(it) not in self.lookups:
            cls = type(it)
            if _is_keras(cls) and not _is_public(
                cls
            ):  # A class may make one of a private subclass.
                bases = (keras.Model,) if isinstance(it, keras.Model) else cls.__mro__
                cls = next(filter(_is_public, bases))
            self._start(frame, "constructor", self.value(cls).text, cls.__name__, method, cls, it)
        elif code.co_name == "__call__":
            own = getattr(type(it), "call", None) if isinstance(it, keras.Operation) else method
            self._start(frame, "call", self._owner(it), "call", own, type(it))
        elif code.co_name == "__setattr__" and frame.f_locals.get("name") == "trainable":
            given = {"it": self.value(it), "name": "trainable", "value": frame.f_locals["value"]}
            step = Step("", "method", "setattr", "setattr", given, tuple(given))
            self._open, self._step = frame, (replace(step, name=self._fresh("set")), None)
        elif code.co_name in _READING:
            self._open, self._step = frame, None
        elif not code.co_name.startswith("_"):
            callee = f"{self._owner(it)}.{code.co_name}"
            self._start(frame, "method", callee, code.co_name, method, method)

    def _owner(self, it: Any) -> str:
        if not (id(it) in self.lookups or self._find_part(it) or inspect.isclass(it)):
            raise NoSource(type(it).__name__)
        return str(self.value(it).text)

    def _operator(self, frame: FrameType, tensor: Any) -> None:
        name, operands = frame.f_code.co_name, [tensor, *frame_arguments(frame, 1).values()]
        if not hasattr(operator, name):  # Such as `__radd__`.
            name, operands = name.replace("__r", "__", 1), operands[::-1]
        if hasattr(operator, name) and name not in ("__eq__", "__index__", "__call__"):
            self.imports["import operator"] = None
            given = {key: self.value(each, key) for key, each in zip("abc", operands, strict=False)}
            title = name.strip("_")
            step = Step(self._fresh(title), "function", f"operator.{name}", title, given, (*given,))
            self._open, self._step = frame, (step, None)

    def _start(
        self,
        frame: FrameType,
        kind: Any,
        callee: str,
        title: str,
        function: Any,
        documented: Any,
        made: Any = None,
    ) -> None:
        self._open, self._step = frame, None
        given, positional, defaults = _bound(frame, function, skip=int(kind != "function"))
        if isinstance(made, keras.layers.Layer):
            defaults = {"dtype": None, "trainable": True} | defaults
        given = {name: self.value(value, name.strip("*")) for name, value in given.items()}
        choices = {name: public_api.choices(documented, name) for name in given | defaults}
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", title).lower()
        name = self._fresh(stem if kind == "constructor" else "result")
        self._step = Step(name, kind, callee, title, given, positional, defaults, choices), made

    def _close(self, result: Any) -> None:
        opened, self._open, self._step = self._step, None, None
        if opened is None:
            return
        step, made = opened
        result = result if made is None else made
        kinds = {"model": keras.Model, "layer": keras.layers.Layer}
        makes: Any = next((name for name, cls in kinds.items() if isinstance(result, cls)), None)
        is_object = made is not None and not hasattr(made, "shape")
        # A call that raises also returns `None` to a profiler.
        is_void = result is None and step.kind == "method"
        makes = makes or ("object" if is_object else "nothing" if is_void else "value")
        self.steps.append(replace(step, makes=makes))
        if makes != "value" and result is not None:
            self._objects[step.name] = result
        with contextlib.suppress(TypeError):  # The keys of a dict may not sort.
            for place, leaf in [("", result), *trees.walk(result)]:
                if not isinstance(leaf, bool | int | float | str | tuple | None):
                    self._know(step.name + place, leaf)

    def _know(self, source: str, value: Any) -> None:
        self.lookups[id(value)] = source
        self._held.append(value)

    def _find_part(self, value: Any) -> bool:
        """A variable or a layer may have been read from an object, which is no call."""
        if not any(_is_keras(cls) for cls in type(value).__mro__):
            return False
        if _is_public(cls := type(value)) and cls.__init__ is object.__init__:  # It was not seen.
            name = self._fresh(cls.__name__.lower())
            step = Step(name, "constructor", public_api.names()[cls], cls.__name__, {})
            self.steps.append(replace(step, makes="object"))
            self._know(name, value)
            return True
        for name, it in self._objects.items():
            for part in _PARTS:
                with contextlib.suppress(AttributeError, ValueError):
                    for place, leaf in trees.walk(getattr(it, part)):
                        if leaf is value:
                            self._know(f"{name}.{part}{place}", leaf)
                            return True
        return False

    def _fresh(self, stem: str) -> str:
        stem = re.sub(r"\W", "_", stem)
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        taken = {*_TAKEN, *self.arrays, *self.definitions, *(step.name for step in self.steps)}
        stem = "x" if stem == "inputs" else stem
        return next(n for n in (stem, *(f"{stem}_{i}" for i in range(2, 999))) if n not in taken)


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_KERAS)


def _is_keras(cls: type) -> bool:
    return cls.__module__.startswith("keras")


def _is_public(value: Any) -> bool:
    return (inspect.isclass(value) or inspect.isfunction(value)) and value in public_api.names()


def _classes(it: Any) -> tuple[type, ...]:
    return (it if inspect.isclass(it) else type(it)).__mro__


def _is_called_directly(frame: FrameType) -> bool:
    """Whether nothing but Keras's decorators lies between the frame and code that is not Keras."""
    caller = frame.f_back
    while caller and _is_ours(caller):
        if not (caller.f_code.co_freevars and caller.f_code.co_flags & inspect.CO_VARARGS):
            return False
        wrapped = (caller.f_locals[name] for name in caller.f_code.co_freevars)
        if not any(_code_of(each) is frame.f_code for each in wrapped):
            return False
        caller = caller.f_back
    return True


def _code_of(function: Any) -> CodeType | None:
    return (
        getattr(inspect.unwrap(function), "__code__", None) if inspect.isroutine(function) else None
    )


def _bound(
    frame: FrameType, function: Any, skip: int
) -> tuple[dict[str, Any], tuple[str, ...], dict[str, Any]]:
    """The arguments that are given, those of them that go by position, and the defaults."""
    arguments = frame_arguments(frame, skip)
    parameters = list(inspect.signature(inspect.unwrap(function)).parameters.values())[skip:]
    if inspect.unwrap(function).__code__ is not frame.f_code:  # A layer's `call`.
        names = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        keywords, rest = arguments.pop("kwargs", {}), arguments.pop("args", ())
        args = [*arguments.values(), *rest]
        names += [f"*{index}" for index in range(len(args))]
        arguments = dict(zip(names, args, strict=False)) | keywords
        positional = names[: len(args)]
    else:
        positional = []
        for each in parameters:
            if each.kind is each.VAR_KEYWORD:
                arguments |= arguments.pop(each.name)
            elif each.kind is each.VAR_POSITIONAL:
                more = {f"{each.name}_{i}": v for i, v in enumerate(arguments.pop(each.name))}
                arguments, positional = arguments | more, [*positional, *more]
            elif each.default is each.empty and each.kind is not each.KEYWORD_ONLY:
                positional.append(each.name)
    defaults = {
        each.name: each.default
        for each in parameters
        if isinstance(each.default, bool | int | float | str | tuple | None)
    }
    stated = {each.name: each.default for each in parameters}
    given = {
        name: value
        for name, value in arguments.items()
        if name in positional or name not in stated or not is_default(value, stated[name])
    }
    return given, tuple(positional), defaults


def _as_array(value: Any) -> Array:
    if isinstance(value, keras.KerasTensor) or None in tuple(value.shape):
        raise NoSource("a symbolic tensor from elsewhere")
    if np.prod(tuple(value.shape)) > _MOST_VALUES:
        raise NoSource("a large array")
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind != "O":
        return Array(np.array(value), "numpy" if isinstance(value, np.ndarray) else "numpy_scalar")
    try:
        (output,) = to_outputs(value)
    except Exception as error:
        raise NoSource("a tensor inside a graph") from error
    kind, _, dtype = output.dtype.rpartition(" ")
    holder = kind or ("variable" if isinstance(value, keras.Variable) else "tensor")
    return Array(as_dtype(output.values, dtype), holder)
