"""Turns an exception of the code under test into an observation."""

import importlib.util
import re
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import ToolFault, UsageError
from ..records.error_text import shareable, without_local_paths
from ..records.observation import Failure, FailureKind, Stage

T = TypeVar("T")

_MISSING_API = re.compile(
    r"module 'keras[\w.]*' has no attribute|cannot import name '\w+' from 'keras"
    r"|Unrecognized keyword arguments passed to|got an unexpected keyword argument"
    r"|Unrecognized format="
)
_NEEDS_PACKAGE = re.compile(r"requires (?:the )?(\w+)|No module named '(\w+)", re.IGNORECASE)
_OPTIONAL = ("tensorflow", "torch", "flax", "skimage")
_MESSAGE_LIMIT = 6000


def attempt(stage: Stage, action: Callable[..., T], *args: Any) -> T | Failure:
    try:
        return action(*args)
    except (UsageError, ToolFault):
        raise
    except Exception as error:
        kind = _kind(error, stage)
        frames = list(traceback.walk_tb(error.__traceback__))
        owners = {frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames}
        if kind == "error" and all(o == "conformance" or o.startswith("_cases_") for o in owners):
            # Nothing under test ran, so this is not Keras's fault.
            place = f"{frames[-1][0].f_code.co_filename}:{frames[-1][1]}"
            stop = ToolFault if owners == {"conformance"} else UsageError
            raise stop(f"{place}: {type(error).__name__}: {error}") from error
        return Failure(stage, type(error).__name__, _message(error), _trace(error), kind)


def _kind(error: Exception, stage: Stage) -> FailureKind:
    if isinstance(error, ImportError) and (needed := _NEEDS_PACKAGE.search(str(error))):
        module = (needed[1] or needed[2]).lower()
        if module in _OPTIONAL and importlib.util.find_spec(module) is None:
            return "not_installed"
    if stage in ("build", "export") and _MISSING_API.search(str(error)):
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
