"""Watches the edited functions that the map has no cell for, such as new ones."""

from collections.abc import Sequence
from dataclasses import replace

from ..cases.ids import grid_name
from ..execute.shards import Cell
from ..paths import Role, Runner, reference_of
from ..records.observation import CellName, Observation
from ..tasks import Observe
from .keras_source import Edit

_MOST_TRACED = 1000


class Unmapped:
    """Traces the first of the chosen cells, to see whether they run those functions after all."""

    def __init__(self, edits: Sequence[Edit], chosen: Sequence[Cell]) -> None:
        self._edits = {edit.unit.name: edit for edit in edits}
        self._chosen = {(case.id, str(runner)) for case, runner in chosen}
        self._traced = {(case.id, str(runner)) for case, runner in chosen[:_MOST_TRACED]}
        self._seen: set[str] = set()
        self._hits: set[CellName] = set()

    @property
    def unexecuted(self) -> list[Edit]:
        return [edit for name, edit in self._edits.items() if name not in self._seen]

    def adapt(self, task: Observe) -> Observe:
        traces = bool(self._edits) and (task.case, str(task.runner)) in self._traced
        return replace(task, traces=traces)

    def note(self, seen: Observation) -> None:
        if ran := self._edits.keys() & set(seen.functions):
            self._seen |= ran
            self._hits.add((seen.case, seen.runner))

    def further(self, planned: Sequence[Cell]) -> list[Cell]:
        """The rest of each grid whose model runs one, and of each path that runs one by itself."""
        grids, runners = set(), set()
        for case, name in self._hits:
            runner = Runner.parse(name)
            if runner.role is Role.REFERENCE:
                grids.add((grid_name(case), runner.backend))
            elif (case, str(reference_of(runner.backend))) not in self._hits:
                runners.add(runner)
        found = [
            (case, runner)
            for case, runner in planned
            if (case.grid, runner.backend) in grids or runner in runners
        ]
        rest = [cell for cell in found if (cell[0].id, str(cell[1])) not in self._chosen]
        return sorted(rest, key=lambda cell: cell[0].rank)
