"""Which mapped cells an edit to Keras can reach, on one backend. In doubt it takes more."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .function_map import FunctionMap
from .keras_source import KerasSource, Unit, backend_of


@dataclass
class Reach:
    units: set[Unit] = field(default_factory=set)  # The functions whose cells are to be run.
    everything: bool = False
    unmapped: bool = False  # The map names no cell that runs the edited code itself.


class BackendMaps:
    """The maps that speak for a backend: its own, and the others' where that has no word."""

    def __init__(self, backend: str, maps: Mapping[str, FunctionMap], source: KerasSource) -> None:
        self.backend, self._maps, self._source = backend, maps, source
        self.own = maps[backend] if backend in maps and maps[backend].whole else None
        self.twins = functools.cache(self._twins)

    @property
    def speaking(self) -> list[FunctionMap]:
        return [self.own] if self.own else list(self._maps.values())

    def _twins(self, function: str) -> list[tuple[FunctionMap, str]]:
        """Each backend has a function for each op, under the same name."""
        owner = backend_of(function)
        if self.own and (names := self._followed(self.own, function, owner)):
            return [(self.own, name) for name in names]
        return [
            (self._maps[backend], name)
            for backend in self._maps
            if not self.own or (owner == self.backend != backend)
            for name in self._followed(
                self._maps[backend], function, backend if owner == self.backend else owner
            )
        ]

    def _followed(self, found: FunctionMap, function: str, owner: str) -> list[str]:
        """A function that the map has in a file which no longer defines it has moved."""
        if function in found.functions and owner == backend_of(function):
            return [function]
        file, _, name = function.partition(":")
        same = [each for each in _by_name(found)[name] if backend_of(each) == owner]
        if owner == backend_of(function):
            same = [each for each in same if not self._source.defines(each)]
        return [each for each in same if f"/{file.rpartition('/')[2]}:" in f"/{each}"] or same

    def is_foreign(self, function: str) -> bool:
        """Whether it belongs to another backend, and is not known to run on this one."""
        return backend_of(function) not in ("", self.backend) and not self.is_run(function)

    def is_run(self, function: str) -> bool:
        return any(found.functions[name] for found, name in self.twins(function))

    def is_settled(self, function: str) -> bool:
        """Whether a whole map says which cells run it. Another backend's cannot say none."""
        return any(
            found.whole and (found is self.own or found.functions[name])
            for found, name in self.twins(function)
        )

    def runs_at_import(self, function: str) -> bool:
        return any(name in found.at_import for found, name in self.twins(function))


@functools.cache
def _by_name(found: FunctionMap) -> dict[str, list[str]]:
    names = defaultdict(list)
    for function in found.functions:
        names[function.partition(":")[2]].append(function)
    return names


def reach(edited: Unit, source: KerasSource, maps: BackendMaps) -> Reach:
    if edited.function and maps.is_foreign(edited.name):
        return Reach()
    found = Reach(unmapped=bool(edited.function) and not maps.is_run(edited.name))
    seen, waiting = {edited}, [edited]
    while waiting:
        unit = waiting.pop()
        if unit.function:
            found.units.add(unit)
            # What it does at import stays, whichever cells call it later.
            found.everything |= maps.runs_at_import(unit.name)
            # A cached function runs for the first cell that needs it, and serves the later ones.
            if maps.is_settled(unit.name) and not unit.is_cached:
                continue
        others = {
            u for u in dependents(unit, source) if not (u.function and maps.is_foreign(u.name))
        }
        waiting += others - seen
        seen |= others
    return found


def dependents(unit: Unit, source: KerasSource) -> Iterator[Unit]:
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
