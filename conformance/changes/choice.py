"""Picks the cases and cells that a change to Keras can reach, the likeliest to differ first."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name
from ..cases.ranks import Rank
from ..execute import plan
from ..execute.shards import Cell
from ..paths import Role, Runner, path_named, reference_of, runner_for
from .function_map import FunctionMap, MapCell
from .keras_source import Edit, KerasSource, Unit
from .reach import BackendMaps, Reach, dependents, reach

# A cell is put back by these factors, beside its cost and the number of its like before it.
_INDIRECT = 4  # Its path runs the edited code only because the model does.
_EXPORTED = 40  # The same, and the path must first start an exporter.
_DEEP = 20  # It is a whole model.
_GUESSED = 3  # The map does not say that it runs the edited code.
# Its id has the name of the edited function or class only within a word; has only some other word
# of the changed lines; has neither.
_HALF_NAMED, _HINTED, _UNNAMED = 2, 4, 10
# So many edits, as between two releases, reach nearly every cell, and take minutes to follow.
_MOST_EDITS = 300
_ON_THE_MODEL = (Role.REFERENCE, Role.INFERENCE)
_WORDS, _ARGUMENT = re.compile(r"\w+"), re.compile(r"\b\w+=")


class _Traced:
    def __init__(self, maps: BackendMaps) -> None:
        self.cells: set[MapCell] = {cell for found in maps.speaking for cell in found.cells}
        self.grid_paths = {(grid_name(case), path) for case, path in self.cells}
        self.grids = {grid for grid, _ in self.grid_paths}
        # The paths on which every grid was traced, so that none has to be guessed.
        self.everywhere = {runner_for(role, maps.backend).path for role in _ON_THE_MODEL}


class _Hits:
    """The cells that run some functions. A cell that was not traced goes by its grid."""

    def __init__(self, units: Iterable[Unit], maps: BackendMaps, traced: _Traced) -> None:
        bits: dict[FunctionMap, int] = defaultdict(int)
        for found, name in (twin for unit in units for twin in maps.twins(unit.name)):
            bits[found] |= found.bits(name)
        self._traced, self._reference = traced, reference_of(maps.backend).path
        self.cells = {cell for found, each in bits.items() for cell in found.cells_in(each)}
        self._grids = {(grid_name(case), path) for case, path in self.cells}
        # Where the path runs them and the model alone does not, as with an exporter's code.
        own = [cell for cell in self.cells if (cell[0], self._reference) not in self.cells]
        self._own_grids = {(grid_name(case), path) for case, path in own}
        self._own_paths = {path for _, path in own} - traced.everywhere
        self.grids = {grid for grid, _ in self._grids}

    def may_reach(self, grid: str) -> bool:
        untraced = ((grid, path) not in self._traced.grid_paths for path in self._own_paths)
        return grid in self.grids or any(untraced)

    def of_model(self, case: CaseInfo) -> int:
        """The factor by which the case is put back, or zero."""
        if (case.id, self._reference) in self._traced.cells:
            return int((case.id, self._reference) in self.cells)
        return _GUESSED * ((case.grid, self._reference) in self._grids)

    def of_path(self, case: CaseInfo, path: str) -> bool:
        if (case.id, path) in self._traced.cells:
            return (case.id, path) in self.cells and not self.of_model(case)
        if (case.grid, path) in self._traced.grid_paths:
            return (case.grid, path) in self._own_grids
        return path in self._own_paths


@dataclass(frozen=True)
class _Target:
    words: frozenset[str]
    name: str  # Of the edited class or function, without its case and underscores.
    reach: Reach
    hits: _Hits
    around: _Hits  # Of the functions beside one that few cells run. A neighbour may get there.

    def distance(self, case: CaseInfo) -> int:
        """The factor by which the case is put back, going by its id alone."""
        if self.name in (names := _names(case.id)):
            return 1 if f" {self.name} " in names else _HALF_NAMED
        return _UNNAMED if _stems(self.words).isdisjoint(_topics(case.grid)) else _HINTED

    def promise(self, case: CaseInfo, factor: float) -> tuple[float, bool, bool, Rank]:
        """Orders the cases of one grid, where only some may name the edited function."""
        return factor * self.distance(case), *_promise(case, self.words)


class Choice:
    def __init__(
        self,
        edits: Sequence[Edit],
        source: KerasSource,
        maps: Mapping[str, FunctionMap],
        backends: Iterable[str],
        *,
        api_changed: bool,
    ) -> None:
        self.edits, self.source, self._api_changed = edits, source, api_changed
        self.maps = {backend: BackendMaps(backend, maps, source) for backend in backends}
        self._traced = {backend: _Traced(each) for backend, each in self.maps.items()}
        self._targets = {backend: self._targets_on(backend) for backend in self.maps}

    def _targets_on(self, backend: str) -> list[_Target]:
        maps, traced = self.maps[backend], self._traced[backend]
        nothing = _Hits((), maps, traced)
        if len(self.edits) > _MOST_EDITS:
            return [_Target(frozenset(), "", Reach(everything=True), nothing, nothing)]
        targets = []
        for edit in self.edits:
            if (found := reach(edit.unit, self.source, maps)).units:
                hits = _Hits(found.units, maps, traced)
                beside = dependents(edit.unit, self.source) if not hits.cells else ()
                around = _Hits((unit for unit in beside if unit.function), maps, traced)
                name = _plain(edit.unit.scope or edit.unit.function)
                targets.append(_Target(edit.words, name, found, hits, around))
        return targets

    @property
    def reaches_nothing(self) -> bool:
        return not (any(self._targets.values()) or self._api_changed)

    @property
    def users(self) -> list[Unit]:
        """The unchanged functions that may act otherwise, since they use a changed statement."""
        targets = (target for each in self._targets.values() for target in each)
        edited = {edit.unit.name for edit in self.edits if edit.unit.function}
        units = {unit for target in targets for unit in target.reach.units}
        has_statement = any(not (e.unit.function or e.unit.is_import) for e in self.edits)
        return [unit for unit in units if unit.name not in edited and has_statement]

    def is_relevant(self, function: str) -> bool:
        return not all(maps.is_foreign(function) for maps in self.maps.values())

    def grids_out_of_reach(self) -> frozenset[str]:
        """Only their first cases need be worked out, which saves seconds."""
        targets = [target for each in self._targets.values() for target in each]
        if any(target.reach.everything for target in targets):
            return frozenset()
        mapped = set.intersection(*(each.grids for each in self._traced.values()))
        near = set().union(*(target.around.grids for target in targets))
        return frozenset(g for g in mapped - near if not any(t.hits.may_reach(g) for t in targets))

    def cases(self, backend: str, cases: Sequence[CaseInfo]) -> list[str]:
        """The cases whose neighbours are worth a look. Edits and grids take turns."""
        delays: dict[str, float] = {}
        traced = self._traced[backend]
        for target in self._targets[backend]:

            def factor(case: CaseInfo, target: _Target = target) -> float:
                if own := target.hits.of_model(case):
                    return own
                is_beside = case.grid in target.hits.grids or target.around.of_model(case)
                is_guess = target.reach.everything or case.grid not in traced.grids
                is_guess |= case.rank == Rank.SMOKE and not target.hits.cells
                return 2 * _GUESSED * bool(is_beside or is_guess)

            factors = {case.id: f for case in cases if not case.deep and (f := factor(case))}
            turns: Counter[str] = Counter()
            chosen = [case for case in cases if case.id in factors]
            crowd = len({case.grid for case in chosen}) ** 0.5
            for case in sorted(chosen, key=lambda c: target.promise(c, factors[c.id])):
                turns[case.grid] += 1
                delay = turns[case.grid] * factors[case.id] * crowd * _spread(case.grid)
                delay *= target.distance(case)
                delays[case.id] = min(delay, delays.get(case.id, delay))
        return sorted(delays, key=delays.__getitem__)

    def pick(self, cells: Sequence[Cell]) -> list[tuple[Cell, float]]:
        """Each with its delay. Edits, grids and paths take turns, so that none has to wait long."""
        delays: dict[int, float] = {}
        for backend in self.maps:
            own = {i: cell for i, cell in enumerate(cells) if cell[1].backend == backend}
            for target in [*self._targets[backend], *[None] * self._api_changed]:
                for index, delay in self._delays(target, own).items():
                    delays[index] = min(delay, delays.get(index, delay))
        return [(cells[i], delays[i]) for i in sorted(delays, key=lambda i: (delays[i], i))]

    def _delays(self, target: _Target | None, cells: Mapping[int, Cell]) -> dict[int, float]:
        words = target.words if target else frozenset()
        factors = {i: f for i, cell in cells.items() if (f := self._factor(target, *cell))}
        turns: Counter[tuple[str, Runner]] = Counter()
        delays = {}
        for index in sorted(factors, key=lambda i: (factors[i], *_promise(cells[i][0], words))):
            case, runner = cells[index]
            turns[case.grid, runner] += 1
            cost = plan.cost(runner).seconds * (_DEEP if case.deep else 1) * _spread(case.grid)
            cost *= target.distance(case) if target else _UNNAMED
            delays[index] = turns[case.grid, runner] * cost * factors[index]
        # An edit that few cells reach is settled soonest, so its cells go before the others'.
        return {index: delay * len(turns) ** 0.5 for index, delay in delays.items()}

    def _factor(self, target: _Target | None, case: CaseInfo, runner: Runner) -> int:
        """Zero for a cell that is not picked."""
        on_the_model = runner.role in _ON_THE_MODEL
        indirect = 1 if on_the_model else _INDIRECT if _is_keras(runner) else _EXPORTED
        if target is None:
            return _GUESSED * (runner.role is Role.REFERENCE and case.rank <= Rank.FIRST)
        if target.hits.of_path(case, runner.path):
            return 1
        if own := target.hits.of_model(case):
            return own * indirect
        is_new = case.grid not in self._traced[runner.backend].grids
        is_lost = target.reach.unmapped and not target.hits.cells and case.rank == Rank.SMOKE
        if target.reach.everything or is_new or is_lost:
            return _GUESSED * indirect
        return 0


def _promise(case: CaseInfo, words: frozenset[str]) -> tuple[bool, bool, Rank]:
    varied = _WORDS.findall(case.id.removeprefix(case.grid))
    return case.rank > Rank.MAIN, words.isdisjoint(varied), case.rank


@functools.cache
def _is_keras(runner: Runner) -> bool:
    return path_named(runner.path).is_keras


@functools.cache
def _stems(words: frozenset[str]) -> frozenset[str]:
    """`get_keras_mask` has one in common with `masks` and `masking`."""
    parts = (part for word in words for part in word.lower().split("_") if len(part) > 3)
    return frozenset(re.sub("(ing|ed|es|s)$", "", part) for part in parts)


@functools.cache
def _topics(grid: str) -> frozenset[str]:
    return _stems(frozenset([grid.rpartition("/")[2]]))


@functools.cache
def _spread(grid: str) -> float:
    """Breaks ties between grids, so that the first of many are not all of one family."""
    return 1 + sum(grid.encode()) % 97 / 200


@functools.cache
def _names(case: str) -> str:
    """The words of an id between spaces, without the names of its arguments."""
    return f" {' '.join(_WORDS.findall(_plain(_ARGUMENT.sub('', case))))} "


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
