"""Tells from an exception's traceback whether the code under test can be at fault."""

import enum
import functools
import importlib.metadata
import linecache
import re
import sys
import traceback
from types import FrameType
from typing import Any

from ..cases.case_files import CASE_PACKAGES, PACKAGE_PREFIX
from ..records.observation import Stage

SHRUNK_MODULE = f"{PACKAGE_PREFIX}shrunk"  # Holds a program that the shrinker has edited.
_NEUTRAL = frozenset({"numpy", "scipy", *sys.stdlib_module_names})
_CONVERTER = "conformance.worker.to_numpy"
_ADAPTERS = ("conformance.runners.", "conformance.remedies.")
_HIDDEN_FRAMES = "JAX has removed its internal frames"


class Owner(enum.Enum):
    """Whose code a module holds."""

    TOOL = enum.auto()
    CASE = enum.auto()
    RUNNER = enum.auto()  # A third party's.
    SHRINKER = enum.auto()
    NEUTRAL = enum.auto()  # A library that raises because of what its caller gave it.
    TESTED = enum.auto()  # Keras, a framework, a runtime, a user's model, or anything unknown.


def origin(error: Exception, stage: Stage) -> tuple[Owner, str]:
    """Whose mistake the error is, and the `file:line` of the last frame that is not neutral."""
    frames = list(traceback.walk_tb(error.__traceback__))
    modules = [_module(frame) for frame, _ in frames]
    owners = list(map(owner_of, modules))
    last = max(index for index, owner in enumerate(owners) if owner is not Owner.NEUTRAL)
    frame, line = frames[last]
    owner, place = owners[last], f"{frame.f_code.co_filename}:{line}"
    # No input makes a name undefined, unless a tracer has rewritten the function.
    as_written = frame.f_code.co_filename == frame.f_globals.get("__file__")
    if isinstance(error, NameError) and as_written and last == len(frames) - 1:
        return owner, place
    is_tested = (
        Owner.TESTED in owners
        or (stage == "load" and _is_failed_import(error, modules))
        or _is_native(error, owner)
        or any(_HIDDEN_FRAMES in note for note in getattr(error, "__notes__", ()))
        # NumPy or SciPy cannot read what the path returned.
        or _CONVERTER in modules[last : len(modules) - 1]
    )
    return (Owner.TESTED if is_tested else owner), place


def raised_by_a_runner(error: Exception) -> bool:
    """Whether the last frame is a runner's or a remedy's, even one that a framework has called."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    module = _module(frame)
    return module.startswith(_ADAPTERS) or owner_of(module) is Owner.RUNNER


def calls_untested_code(error: Exception) -> bool:
    """Whether the call that raised is plainly not one of Keras."""
    function = callee(error)
    module = getattr(function, "__module__", None) or ""
    return function is not None and owner_of(module) is not Owner.TESTED


def callee(error: BaseException) -> Any:
    """The function that refused its arguments. It never started, so no frame says whose it is."""
    if error.__traceback__ is None:
        return None
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    summary = traceback.extract_tb(error.__traceback__)[-1]
    text = linecache.getline(summary.filename, summary.lineno or 0).encode()[summary.colno :]
    if not (call := re.match(rb"([\w.]+)\(", text)):
        return None
    first, *rest = call[1].decode().split(".")
    function = (frame.f_globals | dict(frame.f_locals)).get(first)
    for name in rest:
        function = getattr(function, name, None)
    name = getattr(function, "__name__", None)
    is_named = name and re.search(rf"\b{re.escape(name)}(\.__init__)?\(\)", str(error))
    return function if is_named else None


def _is_failed_import(error: Exception, modules: list[str]) -> bool:
    """Python leaves a runtime's frames out when its native library does not load."""
    if isinstance(error, ImportError):
        return owner_of(error.name or "") in (Owner.TESTED, Owner.NEUTRAL)
    return modules[-1].startswith(("importlib", "_frozen_importlib"))


def _is_native(error: Exception, caller: Owner) -> bool:
    """A runtime's native code has no frames. It raises its own classes, or `RuntimeError`."""
    if caller is Owner.RUNNER and type(error) is RuntimeError:
        return True
    return owner_of(type(error).__module__) is Owner.TESTED


def _module(frame: FrameType) -> str:
    """Under `python -m`, only the spec has the module's real name."""
    spec = frame.f_globals.get("__spec__")
    return str(getattr(spec, "name", None) or frame.f_globals.get("__name__", ""))


def owner_of(module: str) -> Owner:
    package = module.partition(".")[0]
    if module.startswith(CASE_PACKAGES):
        return Owner.SHRINKER if package == SHRUNK_MODULE else Owner.CASE
    if package == "conformance":
        return Owner.TOOL
    if package in _NEUTRAL:
        return Owner.NEUTRAL
    is_runner = any(f"{module}.".startswith(f"{name}.") for name in _runner_modules())
    return Owner.RUNNER if is_runner else Owner.TESTED


@functools.cache
def _runner_modules() -> frozenset[str]:
    groups = ("conformance.runners", "conformance.remedies")
    return frozenset(p.module for g in groups for p in importlib.metadata.entry_points(group=g))
