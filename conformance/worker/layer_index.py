"""`--layer`: which cases contain a layer or an op, or are about a loss or the like."""

import contextlib
import functools
import inspect
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras

from ..cases.case import Case
from ..cases.grid import Kind
from ..cases.ranks import Rank
from ..errors import UsageError, suggest
from ..records.observation import Failure
from . import build
from .attempt import attempt
from .build_recorder import record
from .training_api import main_names


def public_layers() -> dict[str, Any]:
    """Keras's layer classes by every public name, aliases included."""
    members = inspect.getmembers(keras.layers, inspect.isclass)
    return {name: cls for name, cls in members if issubclass(cls, keras.layers.Layer)}


@functools.cache
def public_ops() -> dict[str, Any]:
    return {
        f"{prefix}.{name}": function
        for prefix in ("ops", "ops.image", "ops.linalg", "ops.nn")
        for name, function in inspect.getmembers(
            getattr(keras.ops, prefix.partition(".")[2], keras.ops), inspect.isfunction
        )
    }


def name_of(target: Any) -> str:
    """One name for a class or an op, whichever alias it was reached by."""
    if not inspect.isfunction(target):
        return str((target if inspect.isclass(target) else type(target)).__name__)
    _, is_op, module = target.__module__.partition(".ops.")
    return ("ops.image." if module == "image" else "ops." * bool(is_op)) + target.__name__


def containing(cases: Mapping[Case, Rank], names: Sequence[str], notes: Path | None) -> list[Case]:
    """The cases that contain one of `names`. Each must be built, so `notes` caches the answers."""
    # Only Keras defines dotted names, so a wrong one is refused before anything is built.
    dotted = [_target(name, _public_names()) for name in names if "." in _short(name)]
    if len(dotted) == len(names) and set(dotted) <= set(main_names().values()):
        cases = {found: rank for found, rank in cases.items() if found.grid.kind is Kind.ROUTINE}
    ops, noted = any("ops." in name for name in names), _read(notes)
    count = len(noted)

    def used_by(case: Case) -> set[str]:
        if case.grid.kind is Kind.ROUTINE:
            return {main_names().get(name, name) for name in case.ask(case.grid.about)}
        if (key := f"{'calls' if ops else 'layers'} {case.id}") not in noted:
            noted[key] = sorted(map(name_of, _used_by(case, ops)))
        return set(noted[key])

    # To learn which layers a grid can contain, it is enough to build its cases up to `VALUES`: they
    # hold every argument value and every variant that adds a layer.
    samples = {
        found.grid: [found]
        for found in reversed(list(cases))
        if ops or found.grid.kind is not Kind.OP
    }
    for found, rank in cases.items():
        if rank <= Rank.VALUES and found.grid.kind is not Kind.OP:
            samples[found.grid].append(found)
    used = {grid: set().union(*map(used_by, group)) for grid, group in samples.items()}
    wanted = _targets(names, set().union(*used.values()))
    chosen = [c for c in cases if wanted & used.get(c.grid, set()) and wanted & used_by(c)]
    if notes and len(noted) > count:
        _write(notes, noted)
    return chosen


def _targets(names: Sequence[str], used: set[str]) -> set[str]:
    known = {name: name for name in used} | _public_names()
    wanted = set()
    for name in names:
        if (target := _target(name, known)) not in used:
            raise UsageError(f"No selected case contains {name}. `list` shows the cases.")
        wanted.add(target)
    return wanted


def _target(name: str, known: Mapping[str, str]) -> str:
    if (target := known.get(_short(name))) is None:
        raise UsageError(f"No layer or op is called '{name}'.{suggest(name, known)}")
    return target


def _short(name: str) -> str:
    return name.removeprefix("keras.").removeprefix("layers.")


def _public_names() -> dict[str, str]:
    """`ops.image.resize` is also `ops.resize`, since its case is `ops/resize`."""
    names = {alias: name_of(each) for alias, each in (public_layers() | public_ops()).items()}
    short = {f"ops.{alias.rpartition('.')[2]}": names[alias] for alias in public_ops()}
    return short | names | main_names()


def _used_by(case: Case, ops: bool) -> set[Any]:
    with build.settings(case):
        model = None if ops else attempt("build", lambda: build.make_model(case))
    # Recording is slower, but it also sees ops, and the layers of a build that fails.
    if model is None or isinstance(model, Failure):
        return {call.target for call in record(case).calls if not call.is_inner_op}
    return set(map(type, build.all_layers(model)))


def _read(notes: Path | None) -> dict[str, list[str]]:
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(notes.read_bytes())) if notes else {}
    return {}


def _write(notes: Path, noted: Mapping[str, list[str]]) -> None:
    with contextlib.suppress(OSError):
        notes.parent.mkdir(parents=True, exist_ok=True)
        (partial := notes.with_suffix(f".{os.getpid()}")).write_text(json.dumps(noted))
        partial.replace(notes)
