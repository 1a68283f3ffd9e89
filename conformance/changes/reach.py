"""Which mapped cells an edit to Keras can reach, on one backend. In doubt it takes more."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .. import environment
from .function_map import FunctionMap
from .keras_source import KerasSource, Unit

_IN_A_BACKEND = re.compile(rf"backend/({'|'.join(environment.BACKENDS)})/")


@dataclass
class Reach:
    functions: set[str] = field(default_factory=set)  # Whose cells are to be run.
    everything: bool = False
    unmapped: bool = False  # The map names no cell that runs the edited code itself.
    # It is shared code that the mapped backend never runs, so this one may, on any of its paths.
    off_the_map: bool = False


class BackendMaps:
    """The maps that speak for a backend: its own, and the others' too unless its own is whole."""

    def __init__(self, backend: str, maps: Mapping[str, FunctionMap]) -> None:
        self.backend = backend
        self.is_whole = backend in maps and maps[backend].whole
        self.maps = {backend: maps[backend]} if self.is_whole else dict(maps)

    def twins(self, function: str) -> Iterator[tuple[FunctionMap, str]]:
        """Each backend has a function for each op, in a file of the same name."""
        own = f"backend/{self.backend}/"
        for backend, found in self.maps.items():
            if backend == self.backend or not _IN_A_BACKEND.match(function):
                yield found, function
            elif function.startswith(own):
                yield found, f"backend/{backend}/{function.removeprefix(own)}"

    def is_foreign(self, function: str) -> bool:
        """Whether it belongs to another backend, and is not known to run on this one."""
        owner = _IN_A_BACKEND.match(function)
        return bool(owner and owner[1] != self.backend and not self.is_run(function))

    def is_run(self, function: str) -> bool:
        return any(found.functions.get(name) for found, name in self.twins(function))

    def is_settled(self, function: str) -> bool:
        """Whether a whole map says which cells run it. Another backend's cannot say none."""
        whole = [(found, name) for found, name in self.twins(function) if found.whole]
        return any(
            name in found.functions and (self.is_whole or found.functions[name])
            for found, name in whole
        )

    def runs_at_import(self, function: str) -> bool:
        return any(name in found.at_import for found, name in self.twins(function))


def reach(edited: Unit, source: KerasSource, maps: BackendMaps) -> Reach:
    if maps.is_foreign(edited.name):
        return Reach()
    found = Reach(unmapped=not (edited.function and maps.is_run(edited.name)))
    is_shared = bool(edited.function) and not _IN_A_BACKEND.match(edited.name)
    found.off_the_map = found.unmapped and is_shared and not maps.is_whole
    seen, waiting = {edited}, [edited]
    while waiting:
        unit = waiting.pop()
        if unit.function:
            found.functions.add(unit.name)
            # What it does at import stays, whichever cells call it later.
            found.everything |= maps.runs_at_import(unit.name)
            # A cached function runs for the first cell that needs it, and serves the later ones.
            if maps.is_settled(unit.name) and not unit.is_cached:
                continue
        others = {u for u in _dependents(unit, source) if not maps.is_foreign(u.name)} - seen
        waiting += others
        seen |= others
    return found


def _dependents(unit: Unit, source: KerasSource) -> Iterator[Unit]:
    units = source.units(unit.file)
    if unit.scope:
        # A method is called through an object, so its name says little. Its class says more.
        methods = [u for u in units if u.function and u.scope == unit.scope]
        yield from methods
        if not any(method.function.endswith(".__init__") for method in methods):
            yield from _users(unit.scope.rpartition(".")[2], source, None)
    elif not unit.binds:  # It is there for what it does.
        yield from (other for other in units if other.function)
    else:
        # A package's `__init__.py` imports names for other files to use.
        is_local = unit.is_import and not unit.file.endswith("__init__.py")
        for name in unit.binds:
            yield from _users(name, source, unit.file if is_local else None)


def _users(name: str, source: KerasSource, file: str | None) -> Iterator[Unit]:
    """An import passes a name on, and the units that use it there are found by themselves."""
    return (unit for unit in source.users(name, file) if not unit.is_import)
