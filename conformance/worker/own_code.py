"""Tells the user's own code from that of Keras, the frameworks and Python."""

import contextlib
import dis
import functools
import importlib.util
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from .build import all_layers

_LIBRARIES = ("keras", "torch", "jax", "tensorflow", "numpy", "optree", "ml_dtypes", "conformance")


@functools.cache
def package_of(file: str) -> str | None:
    """The library that a file belongs to, or `None` for the user's own.

    It goes by the file, since a `Lambda` that Keras has loaded runs with Keras's globals.
    """
    for name in _LIBRARIES:
        spec = importlib.util.find_spec(name) if sys.modules.get(name) else None
        if spec and spec.origin and Path(file).is_relative_to(Path(spec.origin).parent):
            return name
    is_standard = file.startswith(sysconfig.get_path("stdlib")) and "site-packages" not in file
    return "python" if is_standard or file.startswith("<frozen") else None


def is_own(code: CodeType) -> bool:
    return package_of(code.co_filename) is None


def has_own_code(model: Any) -> bool:
    layers = [model, *all_layers(model)]
    parts = [*layers, *(each for layer in layers for each in getattr(layer, "operations", ()))]
    functions = [type(part).call for part in parts]
    functions += [
        getattr(part, name, None) for part in parts for name in ("function", "activation")
    ]
    codes = (getattr(inspect.unwrap(each), "__code__", None) for each in functions if each)
    return any(code is None or is_own(code) for code in codes)


@contextlib.contextmanager
def instructions_run() -> Iterator[set[tuple[CodeType, int]]]:
    """Collects each instruction of the user's code that the block executes."""
    found: set[tuple[CodeType, int]] = set()

    def note(frame: FrameType, event: str, argument: Any) -> Any:
        if not is_own(frame.f_code):
            return None
        frame.f_trace_opcodes = True
        found.add((frame.f_code, frame.f_lasti))
        return note

    before = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports none unless a frame has asked.
    sys.settrace(note)
    try:
        yield found
    finally:
        sys.settrace(before)


def raising_frame(error: BaseException) -> FrameType | None:
    """The frame that raised it on purpose, by `raise` or `assert`, if one did."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame if dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS" else None
