"""Picks the cells that a change to Keras can reach, and puts the likeliest to differ first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name
from ..cases.ranks import Rank
from ..execute import plan
from ..execute.shards import Cell
from ..paths import Role, Runner, reference_of, runner_for
from .function_map import FunctionMap, MapCell
from .keras_source import Edit, KerasSource
from .reach import BackendMaps, Reach, reach

# A cell is put back by these factors, beside its cost and the number of its like before it.
_INDIRECT = 4  # Its path runs the edited code only because the model does.
_DEEP = 20  # It is a whole model.
_GUESSED = 3  # The map does not say that it runs the edited code.
# So many edits, as between two releases, reach nearly every cell, and take minutes to follow.
_MOST_EDITS = 300
_ON_THE_MODEL = (Role.REFERENCE, Role.INFERENCE)
_WORDS = re.compile(r"\w+")


class _Hits:
    """The cells that run some functions. A cell that was not traced goes by its grid."""

    def __init__(self, functions: Iterable[str], maps: BackendMaps, traced: "_Traced") -> None:
        bits: dict[int, tuple[FunctionMap, int]] = {}
        for found, name in (twin for function in functions for twin in maps.twins(function)):
            bits[id(found)] = found, bits.get(id(found), (found, 0))[1] | found.bits(name)
        self._traced, self._reference = traced, reference_of(maps.backend).path
        self.cells = {cell for found, each in bits.values() for cell in found.cells_in(each)}
        self._grids = {(grid_name(case), path) for case, path in self.cells}
        # Where the path runs them and the model alone does not, as with an exporter's code.
        own = [cell for cell in self.cells if (cell[0], self._reference) not in self.cells]
        self._own_grids = {(grid_name(case), path) for case, path in own}
        self._own_paths = {path for _, path in own}
        self.grids = {grid for grid, _ in self._grids}

    @property
    def may_reach_any_grid(self) -> bool:
        return bool(self._own_paths - self._traced.everywhere)

    def of_model(self, case: CaseInfo) -> bool:
        if (case.id, self._reference) in self._traced.cells:
            return (case.id, self._reference) in self.cells
        return (case.grid, self._reference) in self._grids

    def of_path(self, case: CaseInfo, path: str) -> bool:
        if (case.id, path) in self._traced.cells:
            return (case.id, path) in self.cells and not self.of_model(case)
        if (case.grid, path) in self._traced.grid_paths:
            return (case.grid, path) in self._own_grids
        return path in self._own_paths - self._traced.everywhere


class _Traced:
    def __init__(self, maps: BackendMaps) -> None:
        self.cells: set[MapCell] = {cell for found in maps.maps.values() for cell in found.cells}
        self.grid_paths = {(grid_name(case), path) for case, path in self.cells}
        self.grids = {grid for grid, _ in self.grid_paths}
        # The paths on which every cell was traced, so that no grid has to be guessed.
        self.everywhere = {runner_for(role, maps.backend).path for role in _ON_THE_MODEL}


@dataclass(frozen=True)
class _Target:
    words: frozenset[str]
    reach: Reach
    hits: _Hits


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
        self.maps = {backend: BackendMaps(backend, maps) for backend in backends}
        self._traced = {backend: _Traced(each) for backend, each in self.maps.items()}
        self._targets: dict[str, list[_Target]] = defaultdict(list)
        for backend, each in self.maps.items():
            if len(edits) > _MOST_EDITS:
                hits = _Hits((), each, self._traced[backend])
                self._targets[backend].append(_Target(frozenset(), Reach(everything=True), hits))
                continue
            for edit in edits:
                if (found := reach(edit.unit, source, each)) != Reach():
                    hits = _Hits(found.functions, each, self._traced[backend])
                    self._targets[backend].append(_Target(edit.words, found, hits))

    @property
    def reaches_nothing(self) -> bool:
        return not (self._targets or self._api_changed)

    def grids_out_of_reach(self) -> frozenset[str]:
        """Their cases need not be worked out, which saves seconds."""
        targets = [target for each in self._targets.values() for target in each]
        if self._api_changed or any(
            t.reach.everything or t.reach.unmapped or t.hits.may_reach_any_grid for t in targets
        ):
            return frozenset()
        mapped = set.intersection(*(each.grids for each in self._traced.values()))
        return frozenset(mapped.difference(*(target.hits.grids for target in targets)))

    def unmapped(self) -> list[Edit]:
        """The edited functions that no cell runs, as far as the map knows."""
        functions = (edit for edit in self.edits if edit.unit.function and not edit.removed)
        return [
            edit
            for edit in functions
            if not any(
                maps.is_run(edit.unit.name) or maps.runs_at_import(edit.unit.name)
                for maps in self.maps.values()
            )
        ]

    def pick(self, cells: Sequence[Cell]) -> list[Cell]:
        """Each edit, grid and path takes its turn, so that no large grid keeps the rest waiting."""
        delays: dict[int, float] = {}
        for backend in self.maps:
            own = {i: cell for i, cell in enumerate(cells) if cell[1].backend == backend}
            for target in [*self._targets.get(backend, []), *[None] * self._api_changed]:
                for index, delay in self._delays(target, own).items():
                    delays[index] = min(delay, delays.get(index, delay))
        return [cells[index] for index in sorted(delays, key=lambda i: (delays[i], i))]

    def _delays(self, target: _Target | None, cells: Mapping[int, Cell]) -> dict[int, float]:
        words = target.words if target else frozenset()
        factors = {i: f for i, cell in cells.items() if (f := self._factor(target, *cell))}

        def promise(index: int) -> tuple[bool, bool, Rank]:
            case = cells[index][0]
            varied = _WORDS.findall(case.id.removeprefix(case.grid))
            return case.rank > Rank.MAIN, words.isdisjoint(varied), case.rank

        turns: Counter[tuple[str, Runner]] = Counter()
        delays = {}
        for index in sorted(factors, key=promise):
            case, runner = cells[index]
            turns[case.grid, runner] += 1
            cost = plan.cost(runner).seconds * (_DEEP if case.deep else 1)
            delays[index] = turns[case.grid, runner] * cost * factors[index]
        # An edit that few cells reach is settled soonest, so its cells go before the others'.
        return {index: delay * len(turns) ** 0.5 for index, delay in delays.items()}

    def _factor(self, target: _Target | None, case: CaseInfo, runner: Runner) -> int:
        """Zero for a cell that is not picked."""
        on_the_model = runner.role in _ON_THE_MODEL
        if target is None:
            return _GUESSED * (runner.role is Role.REFERENCE and case.rank <= Rank.FIRST)
        if target.hits.of_path(case, runner.path):
            return 1
        if target.hits.of_model(case):
            return 1 if on_the_model else _INDIRECT
        is_new = case.grid not in self._traced[runner.backend].grids
        lost = target.reach.off_the_map or (target.reach.unmapped and not target.hits.cells)
        if target.reach.everything or is_new or (lost and case.rank == Rank.SMOKE):
            return _GUESSED * (1 if on_the_model else _INDIRECT)
        return 0
