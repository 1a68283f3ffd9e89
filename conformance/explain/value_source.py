"""Python source for the values that a case hands to Keras."""

import ast
import dataclasses
import inspect
import math
import re
import site
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from ..cases.case_files import PACKAGE_PREFIX
from .program import variable

_ALWAYS_IMPORTED = {"keras": "keras", "np": "numpy", "layers": "keras.layers", "ops": "keras.ops"}


class NoSource(Exception):
    """A value for which we can write no source."""


class SourceWriter:
    """`first_values` gives a module's globals as they were at import, if those are known."""

    def __init__(self, first_values: Callable[[str], dict[str, Any]] = lambda module: {}) -> None:
        self._first_values = first_values
        self.lookups: dict[int, str] = {}  # The source of tensors and objects, by `id`.
        self._named_values: list[Any] = []  # Held, so that no `id` is given out again.
        self.imports: dict[str, None] = {}
        self.definitions: dict[str, str] = {}

    def name(self, value: Any) -> str:
        """Gives a tensor or an object its variable."""
        self.lookups[id(value)] = variable(len(self._named_values))
        self._named_values.append(value)
        return self.lookups[id(value)]

    def spell(self, value: Any) -> str:
        if id(value) in self.lookups:
            return self.lookups[id(value)]
        if isinstance(value, np.ndarray | np.generic):
            return array_source(np.asarray(value))
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if isinstance(value, str | bytes | int | float | None) or value is Ellipsis:
            return quoted(value) if isinstance(value, str) else repr(value)
        if isinstance(value, slice):
            return f"slice({self.spell((value.start, value.stop, value.step))[1:-1]})"
        if isinstance(value, dict):
            pairs = (f"{self.spell(key)}: {self.spell(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, set):
            return f"set({self.spell(sorted(value, key=repr)) if value else ''})"
        if isinstance(value, list | tuple):
            listed = ", ".join(map(self.spell, value))
            return (
                f"[{listed}]" if isinstance(value, list) else f"({listed}{',' * (len(value) == 1)})"
            )
        if inspect.isclass(value) or inspect.isroutine(value):
            return self._named(value)
        return self._foreign_object(value)

    def _named(self, value: Any) -> str:
        module = getattr(value, "__module__", None) or ""
        if module.startswith((PACKAGE_PREFIX, "_user_", "conformance.")) or _is_local(module):
            return self._define(value)
        if exported := vars(value).get("_api_export_path") if module.startswith("keras") else None:
            paths = [exported] if isinstance(exported, str) else list(exported)
            path = min((p for p in paths if "_legacy" not in p), key=lambda p: p.count("."))
            short = path.removeprefix("keras.")
            return short if short.startswith(("layers.", "ops.")) else path
        if not module or "<" in value.__qualname__:
            raise NoSource(repr(value))
        self.imports[f"import {module}"] = None
        return f"{module}.{value.__qualname__}"

    def _foreign_object(self, value: Any) -> str:
        if dataclasses.is_dataclass(value):  # Such as a Flax module.
            given = [
                f for f in dataclasses.fields(value) if getattr(value, f.name) is not f.default
            ]
            pairs = [f"{f.name}={self.spell(getattr(value, f.name))}" for f in given if f.repr]
            return f"{self._named(type(value))}({', '.join(pairs)})"
        if type(value).__module__.startswith("torch.nn") and "\n" not in repr(value):
            self.imports["import torch"] = None
            return f"torch.nn.{value!r}"
        raise NoSource(f"an object of class {type(value).__name__}")

    def _define(self, value: Any) -> str:
        name = value.__name__
        if name in self.definitions:
            return str(name)
        is_lambda = name == "<lambda>"
        if not is_lambda:
            self.definitions[name] = ""  # Marks it, in case it refers to itself.
        members = vars(value).values() if inspect.isclass(value) else [value]
        functions = list(filter(inspect.isfunction, map(inspect.unwrap, members)))
        functions = [each for each in functions if each.__module__ == value.__module__]
        if not functions:
            raise NoSource(repr(value))
        node = _definition(value, functions[0].__code__)
        scope = functions[0].__globals__ | self._first_values(value.__module__)
        for function in functions:
            scope |= inspect.getclosurevars(function).nonlocals
        for used in sorted({n.id for n in ast.walk(node) if isinstance(n, ast.Name)} & set(scope)):
            if used not in _locals(functions) and scope[used] is not value:
                self._provide(used, scope[used])
        if is_lambda:
            return ast.unparse(node)
        del self.definitions[name]  # So that it comes after what it uses.
        self.definitions[name] = ast.unparse(node)
        return str(name)

    def _provide(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType):
            module = value.__name__.replace("keras.api", "keras")
            if _ALWAYS_IMPORTED.get(name) != module:
                self.imports[f"import {module}" + (f" as {name}" if name != module else "")] = None
        elif (source := self.spell(value)) != name:
            self.definitions[name] = f"{name} = {source}"


def _is_local(module: str) -> bool:
    """A maintainer who runs the script does not have the user's own modules."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    installed = (*site.getsitepackages(), sysconfig.get_path("stdlib"))
    is_keras = module.partition(".")[0] == "keras"
    return module == "__main__" or bool(file and not is_keras and not file.startswith(installed))


def _locals(functions: list[Any]) -> set[str]:
    return {name for function in functions for name in function.__code__.co_varnames}


def _definition(value: Any, code: CodeType) -> ast.AST:
    """Without annotations, which a repro has no use for."""
    if not Path(code.co_filename).is_file():
        raise NoSource(f"{value.__name__}, which is not defined in a file")
    nodes = ast.walk(ast.parse(Path(code.co_filename).read_bytes()))
    if value.__name__ == "<lambda>":
        # Several may share a line. Ours is the smallest that holds all of its instructions.
        spots = [(line, column) for line, _, column, end in code.co_positions() if line and end]
        holding = [
            node
            for node in nodes
            if isinstance(node, ast.Lambda)
            and node.lineno == code.co_firstlineno
            and all(
                (node.lineno, node.col_offset) <= spot <= (node.end_lineno, node.end_col_offset)
                for spot in spots
            )
        ]
        return max(holding, key=lambda node: node.col_offset)
    named = [
        node
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == value.__name__
    ]
    found = min(named, key=lambda node: abs(node.lineno - code.co_firstlineno))
    for node in ast.walk(found):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return found


def array_source(values: np.ndarray) -> str:
    if not values.size:
        dtype = "str" if values.dtype.kind == "U" else values.dtype.name
        return f'np.zeros({values.shape}, "{dtype}")'
    if values.dtype.kind == "U":
        return f"np.array({values.tolist()!r})"
    listed = values.astype(int) if values.dtype.kind == "b" else values
    # NumPy prints the shortest digits that give the same number of this type again.
    text = np.array2string(
        listed, separator=", ", threshold=values.size + 1, floatmode="unique", max_line_width=10**9
    )
    text = re.sub(r"\b(nan|inf)\b", r"np.\1", re.sub(r"\s+", "", text)).replace(",", ", ")
    return f'np.array({text}, "{values.dtype.name}")'


def quoted(text: str) -> str:
    plain = repr(text)
    return f'"{plain[1:-1]}"' if plain[0] == "'" and '"' not in text else plain
