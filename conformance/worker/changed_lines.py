"""Notes the way that a task takes through the functions which a change has touched."""

import pkgutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import keras

from ..records.observation import Arc, Observation
from ..tasks import Watching, WorkerContext

_SOURCE = f"{Path(keras.__file__).parent}/src/"
_arcs: set[Arc] = set()
_files: dict[CodeType, str] = {}  # Empty for code that is not watched.
_resume: list[Callable[..., Any]] = []


def perform(task: Watching, context: WorkerContext) -> Any:
    def file_of(code: CodeType) -> str:
        file = code.co_filename.removeprefix(_SOURCE)
        spans = task.spans.get(file, ())
        return file if any(first <= code.co_firstlineno <= last for first, last in spans) else ""

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if (file := _files.get(code := frame.f_code)) is None:
            file = _files[code] = file_of(code)
        if not file:
            return None
        last = -code.co_firstlineno

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event in ("line", "return"):
                line = frame.f_lineno if event == "line" else 0
                _arcs.add((file, last, line))
                last = line
            return on_line

        return on_line

    action = pkgutil.resolve_name(task.task.entry)
    _arcs.clear()
    _resume[:] = [on_call]
    sys.settrace(on_call)
    try:
        answer = action(task.task, context)
    finally:
        sys.settrace(None)
        _resume.clear()
    rest = take()  # The cells of a pack share theirs.

    def with_arcs(seen: Any) -> Any:
        return replace(seen, arcs=seen.arcs or rest) if isinstance(seen, Observation) else seen

    return list(map(with_arcs, answer)) if isinstance(answer, list) else with_arcs(answer)


def take() -> frozenset[Arc]:
    """The arcs since the last time. There are none unless the task is being watched."""
    found = frozenset(_arcs)
    _arcs.clear()
    for on_call in _resume:  # Python stops tracing when an interrupt hits the tracer itself.
        sys.settrace(on_call)
    return found
