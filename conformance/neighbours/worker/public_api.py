"""Keras's public functions and classes, and the values that their arguments are known to take."""

import ast
import contextlib
import functools
import inspect
import re
from collections import Counter, defaultdict
from types import CodeType, ModuleType
from typing import Any

import keras

from ... import trees
from ...cases.case_files import installed_sources
from ...worker.case_loader import load

# What computes. Callbacks that log, files, images and progress bars are outside the mission.
NAMESPACES = (
    *("ops", "layers", "activations", "losses", "metrics", "optimizers", "random", "quantizers"),
    *("initializers", "regularizers", "constraints", "dtype_policies", "tree"),
)
_OTHERS = ("models", "saving", "utils", "callbacks", "config", "backend", "wrappers")
_DTYPES = ("float16", "bfloat16", "float64", "int32", "int64", "uint8", "bool", "mixed_float16")
_MOST_CHOICES, _LARGEST = 10, 300


@functools.cache
def names() -> dict[Any, str]:
    """The shortest public name of each function and class."""
    found: dict[Any, str] = {}
    waiting = [("keras", keras), *((f"keras.{n}", getattr(keras, n, None)) for n in NAMESPACES)]
    waiting += [(f"keras.{name}", getattr(keras, name, None)) for name in _OTHERS]
    for prefix, module in waiting:
        for name, value in vars(module).items() if module else ():
            if name.startswith("_") or name == "legacy":
                continue
            if isinstance(value, ModuleType) and prefix != "keras" and ".src" not in value.__name__:
                waiting.append((f"{prefix}.{name}", value))
            elif callable(value) and getattr(value, "__module__", "").startswith("keras"):
                is_main = value not in found or found[value].rpartition(".")[2] != name
                if value not in found or (is_main and name == getattr(value, "__name__", "")):
                    found[value] = f"{prefix}.{name}"
    return found


@functools.cache
def functions() -> dict[CodeType, Any]:
    return {inspect.unwrap(f).__code__: f for f in names() if inspect.isfunction(f)}


@functools.cache
def vocabulary() -> dict[str, list[Any]]:
    """The values that each argument's name takes in the built-in cases, the commonest first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for grid in load(installed_sources()).values():
        for name, values in grid.vary.items():
            counts[name].update(repr(value) for value in values if _is_literal(value))
    return {n: [ast.literal_eval(text) for text, _ in c.most_common()] for n, c in counts.items()}


def _is_literal(value: Any) -> bool:
    with contextlib.suppress(ValueError, SyntaxError):
        plain = all(isinstance(leaf, int | float | str | None) for leaf in trees.flatten(value))
        is_small = all(type(leaf) is not int or leaf < _LARGEST for leaf in trees.flatten(value))
        return plain and is_small and ast.literal_eval(repr(value)) == value
    return False


@functools.cache
def choices(documented: Any, name: str) -> tuple[Any, ...]:
    """A word counts only if the docstring has it, since most mean nothing to other functions."""
    text = inspect.getdoc(documented) or ""
    about = re.search(rf"^( +){re.escape(name)}\b.*:.*(\n\1 +.*)*", text, re.MULTILINE)
    words = re.findall(r"[\"'](\w+)[\"']", about[0]) if about else []
    seen = [v for v in vocabulary().get(name, []) if not isinstance(v, str) or v in text]
    found = [*words, *_DTYPES * ("dtype" in name), *seen[:_MOST_CHOICES]]
    return tuple({repr(value): value for value in found}.values())
