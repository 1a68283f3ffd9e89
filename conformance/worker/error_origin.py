"""Tells from an exception's traceback whether the code under test can be at fault."""

import enum
import functools
import importlib.metadata
import linecache
import re
import sys
import traceback
from types import FrameType

from ..cases.case_files import PACKAGE_PREFIX
from ..records.observation import Stage

SHRUNK_MODULE = f"{PACKAGE_PREFIX}shrunk"  # Holds a program that the shrinker has edited.
_NEUTRAL = frozenset({"numpy", "scipy", *sys.stdlib_module_names})
_CONVERTER = "conformance.worker.to_numpy"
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
    owners = list(map(_owner, modules))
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


def calls_untested_code(error: Exception) -> bool:
    """Whether the call that raised is plainly not one of Keras.

    A function that is given an unknown keyword never starts, so no frame says whose it is.
    """
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    summary = traceback.extract_tb(error.__traceback__)[-1]
    text = linecache.getline(summary.filename, summary.lineno or 0).encode()[summary.colno :]
    if not (call := re.match(rb"([\w.]+)\(", text)):
        return False
    first, *rest = call[1].decode().split(".")
    callee = (frame.f_globals | frame.f_locals).get(first)
    for name in rest:
        callee = getattr(callee, name, None)
    name = getattr(callee, "__name__", None)
    if name is None or not re.search(rf"\b{re.escape(name)}(\.__init__)?\(\)", str(error)):
        return False
    return _owner(getattr(callee, "__module__", None) or "") is not Owner.TESTED


def _is_failed_import(error: Exception, modules: list[str]) -> bool:
    """Python leaves a runtime's frames out when its native library does not load."""
    if isinstance(error, ImportError):
        return _owner(error.name or "") in (Owner.TESTED, Owner.NEUTRAL)
    return modules[-1].startswith(("importlib", "_frozen_importlib"))


def _is_native(error: Exception, caller: Owner) -> bool:
    """A runtime's native code has no frames. It raises its own classes, or `RuntimeError`."""
    if caller is Owner.RUNNER and type(error) is RuntimeError:
        return True
    return _owner(type(error).__module__) is Owner.TESTED


def _module(frame: FrameType) -> str:
    """Under `python -m`, only the spec has the module's real name."""
    spec = frame.f_globals.get("__spec__")
    return str(getattr(spec, "name", None) or frame.f_globals.get("__name__", ""))


def _owner(module: str) -> Owner:
    package = module.partition(".")[0]
    if package == "conformance":
        return Owner.TOOL
    if package.startswith(PACKAGE_PREFIX):
        return Owner.SHRINKER if package == SHRUNK_MODULE else Owner.CASE
    if package in _NEUTRAL:
        return Owner.NEUTRAL
    is_runner = any(f"{module}.".startswith(f"{name}.") for name in _runner_modules())
    return Owner.RUNNER if is_runner else Owner.TESTED


@functools.cache
def _runner_modules() -> frozenset[str]:
    points = importlib.metadata.entry_points(group="conformance.runners")
    return frozenset(point.module for point in points)
