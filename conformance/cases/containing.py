"""`--layer`: which cases contain a layer or an op. Workers only."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import keras

from ..errors import UsageError, suggest
from ..execute.failures import attempt
from ..execute.observation import Failure
from . import building
from .picking import Rank
from .point import Case
from .recording import record


def public_layers() -> dict[str, Any]:
    """By every public name, aliases included."""
    members = inspect.getmembers(keras.layers, inspect.isclass)
    return {name: cls for name, cls in members if issubclass(cls, keras.layers.Layer)}


def containing(cases: Mapping[Case, Rank], names: Sequence[str]) -> list[Case]:
    ops = any("ops." in name for name in names)
    used_by = functools.cache(lambda found: _used_by(found, ops))
    # These hold every argument value and every variant that adds a layer, and are far fewer.
    scouts = {found.grid: [found] for found in cases}
    for found, rank in cases.items():
        if rank <= Rank.VALUES:
            scouts[found.grid].append(found)
    used = {grid: set().union(*map(used_by, group)) for grid, group in scouts.items()}
    everything = set().union(*used.values())
    known: dict[str, Any] = {cls.__name__: cls for cls in everything if inspect.isclass(cls)}
    known |= public_layers()
    for prefix in ("ops.image", "ops.linalg", "ops.nn", "ops"):
        module = getattr(keras.ops, prefix.partition(".")[2], keras.ops)
        known |= {f"{prefix}.{n}": f for n, f in inspect.getmembers(module, inspect.isfunction)}
    wanted = set()
    for name in names:
        target = known.get(name.removeprefix("keras.").removeprefix("layers."))
        if target is None:
            raise UsageError(f"No layer is called '{name}'.{suggest(name, known)}")
        if target not in everything:
            raise UsageError(f"No selected case contains {name}. `list` shows the cases.")
        wanted.add(target)
    return [found for found in cases if wanted & used[found.grid] and wanted & used_by(found)]


def _used_by(case: Case, ops: bool) -> set[Any]:
    with building.settings(case):
        model = None if ops else attempt("build", lambda: building.build(case))
    if model is None or isinstance(model, Failure):  # Slower, but sees into a build that fails.
        return {call.target for call in record(case).calls}
    return set(map(type, building.all_layers(model)))
