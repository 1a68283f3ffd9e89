"""The order of the chosen cells, which follows what the first of them turn out to run."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from ..changes.watch import Reached
from ..execute import plan
from ..execute.shards import Cell
from ..paths import Role, Runner, reference_of
from ..records.observation import CellName

# Factors on a cell's delay.
_TOOK_A_NEW_WAY = 0.02  # Its case did.
_REACHES = 0.5  # Its grid has run a changed line on its path.
_MISSES = 2  # For each cell of its grid and path that ran none, until one does.
_MOST_MISSES = 4
_ADDED_DELAY = 1.0


def name_of(cell: Cell) -> CellName:
    return cell[0].id, str(cell[1])


class Schedule:
    def __init__(self, picked: Sequence[tuple[Cell, float]], planned: Sequence[Cell]) -> None:
        self._planned = {name_of(cell): cell for cell in planned}
        self._waiting = {name_of(cell): (cell, delay) for cell, delay in picked}
        for (case, runner), delay in picked:  # A reference runs anyway, and may as well be judged.
            if cell := self._planned.get((case.id, str(reference_of(runner.backend)))):
                self._waiting.setdefault(name_of(cell), (cell, delay))
        self.chosen = set(self._waiting)
        self._ways: set[Hashable] = set()
        self._promising: set[str] = set()
        self._reaching: set[tuple[str, Runner]] = set()
        self._misses: Counter[tuple[str, Runner]] = Counter()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def promote(self, cases: Iterable[str], backend: str) -> None:
        """These cases run a changed line, whatever the map says."""
        for case in cases:
            self._promising.add(case)
            self._add([self._planned.get((case, str(reference_of(backend))))])

    def note(self, cell: Cell, reached: Reached) -> None:
        case, runner = cell
        if reached.spots:
            self._reaching.add((case.grid, runner))
        else:
            self._misses[case.grid, runner] += 1
        if not reached.ways <= self._ways:
            self._ways |= reached.ways
            self._promising.add(case.id)

    def add_like(self, cell: Cell) -> None:
        """The map had not foreseen this cell: adds the rest of its grid, or of its path."""
        case, runner = cell
        if runner.role is Role.REFERENCE:
            like = (c for c in self._planned.values() if c[0].grid == case.grid)
            self._add(each for each in like if each[1].backend == runner.backend)
        else:
            self._add(each for each in self._planned.values() if each[1] == runner)

    def _add(self, cells: Iterable[Cell | None]) -> None:
        for cell in filter(None, cells):
            if name_of(cell) not in self.chosen:
                self.chosen.add(name_of(cell))
                self._waiting[name_of(cell)] = cell, _ADDED_DELAY * (1 + cell[0].rank)

    def take(self, seconds: float) -> list[Cell]:
        """The next cells, up to about so many of a plan's seconds, with their references."""
        batch: list[Cell] = []
        for name in sorted(self._waiting, key=self._delay):
            if seconds <= 0:
                break
            if name in self._waiting:
                reference = name[0], str(reference_of(self._waiting[name][0][1].backend))
                for cell, _ in (
                    self._waiting.pop(n) for n in (reference, name) if n in self._waiting
                ):
                    batch.append(cell)
                    seconds -= plan.cost(cell[1]).seconds
        return batch

    def _delay(self, name: CellName) -> float:
        (case, runner), delay = self._waiting[name]
        if case.id in self._promising:
            return delay * _TOOK_A_NEW_WAY
        if (key := (case.grid, runner)) in self._reaching:
            return delay * _REACHES
        return float(delay * _MISSES ** min(self._misses.get(key, 0), _MOST_MISSES))
