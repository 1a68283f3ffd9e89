"""Turns an exception of the code under test into an observation."""

import importlib.util
import re
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import ToolFault, UsageError
from ..records.error_text import shareable, without_local_paths
from ..records.observation import Failure, FailureKind, Stage
from .dropped_api import lacking
from .error_origin import Owner, calls_untested_code, origin, raised_by_a_runner

T = TypeVar("T")

MISSING_API = re.compile(
    r"module 'keras[\w.]*' has no attribute|cannot import name '\w+' from 'keras"
    r"|Unrecognized keyword arguments passed to|got an unexpected keyword argument"
    r"|Unrecognized format="
)
# What a case may leave out on one Keras, another may require.
_MISSING_ARGUMENT = re.compile(r"\(\) missing \d+ required [\w-]+ argument")
_NEEDS_PACKAGE = re.compile(r"requires (?:the )?(\w+)|No module named '(\w+)", re.IGNORECASE)
_OPTIONAL = ("tensorflow", "torch", "flax", "skimage")
_MESSAGE_LIMIT = 6000


class SilentFault(Exception):
    """Raised on behalf of the code under test, which did something wrong and went on."""


def attempt(stage: Stage, action: Callable[..., T], *args: Any) -> T | Failure:
    """A mistake of this tool, of a case file or of a third party's runner stops the command."""
    try:
        return action(*args)
    except (UsageError, ToolFault):
        raise
    except SilentFault as fault:
        return Failure(stage, "", str(fault))
    except Exception as error:
        owner, place = origin(error, stage)
        # Of an object, the code under test may simply have asked for the wrong thing.
        is_of_a_module = isinstance(error, ImportError) or "module '" in str(error)
        by_a_runner = raised_by_a_runner(error)
        lacks = lacking(error) if by_a_runner or is_of_a_module else ""
        kind = "dropped_api" if lacks and by_a_runner else _kind(error, stage, owner)
        is_mistake = kind == "error" or (kind == "missing_api" and calls_untested_code(error))
        if is_mistake and owner is not Owner.TESTED:
            mistake = f"{place}: {type(error).__name__}: {error}"
            if owner is Owner.SHRINKER:  # A bad cut is no evidence, and no reason to stop.
                return Failure(stage, "", mistake, kind="blocked")
            raise (ToolFault if owner is Owner.TOOL else UsageError)(mistake) from error
        return Failure(stage, type(error).__name__, _message(error), _trace(error), kind, lacks)


def _kind(error: Exception, stage: Stage, owner: Owner) -> FailureKind:
    if isinstance(error, ImportError) and (needed := _NEEDS_PACKAGE.search(str(error))):
        module = (needed[1] or needed[2]).lower()
        if module in _OPTIONAL and importlib.util.find_spec(module) is None:
            return "not_installed"
    # A routine first reaches for Keras's names when it runs.
    if (stage in ("build", "export") or owner is Owner.CASE) and MISSING_API.search(str(error)):
        return "missing_api"
    if owner is Owner.CASE and _MISSING_ARGUMENT.search(str(error)):
        return "missing_api"
    return "error"


def _message(error: BaseException) -> str:
    text = str(error)
    cause = error.__cause__
    while cause is not None:
        if str(cause) not in text:
            text += f"\nCaused by {type(cause).__name__}: {cause}"
        cause = cause.__cause__
    text = shareable(text).strip()
    if len(text) > _MESSAGE_LIMIT:  # TensorFlow puts the reason last.
        text = f"{text[: _MESSAGE_LIMIT // 2]}\n...\n{text[-_MESSAGE_LIMIT // 2 :]}"
    return text.encode(errors="replace").decode()


def _trace(error: BaseException) -> str:
    while error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        error = error.__cause__
    frames = traceback.extract_tb(error.__traceback__)
    shown = [f for i, f in enumerate(frames[::-1]) if i < 3 or "/keras/src/" in f.filename][:8]
    return "\n".join(f"{without_local_paths(f.filename)}:{f.lineno} {f.name}" for f in shown[::-1])
