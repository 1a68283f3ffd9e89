"""Finds the first Keras release in which each ledger entry's example shows its fault."""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import Setup
from ..explain.shrink import FailingCell
from ..ledger.entries import Entry, Ledger
from ..paths import Runner
from ..releases import ReleaseSearch
from ..tasks import Resolve
from .verify import failing_cell

_BATCH = 16


class Sighting(enum.Enum):
    FAULT = enum.auto()
    PASS = enum.auto()
    NEITHER = enum.auto()  # The release lacks what the example needs, or fails in another way.


class Search(ReleaseSearch):
    """A release that cannot show the fault ends the search, as one that passes does."""

    def __init__(self, entry: Entry, first: Version, older: list[Version]) -> None:
        super().__init__(first, older, ends_first=True)
        self.entry = entry
        self.passed_in: Version | None = None

    def saw(self, release: Version, sighting: Sighting) -> None:
        self.note(release, sighting is Sighting.FAULT)
        self.passed_in = release if sighting is Sighting.PASS else self.passed_in


def settle(
    searches: Sequence[Search], look: Callable[[Version, list[Entry]], list[Sighting]]
) -> Iterator[Search]:
    """Yields each search as it ends. Those that ask about one release do so together."""
    waiting = [search for search in searches if search.untried]
    yield from (search for search in searches if not search.untried)
    while waiting:
        release = min(waiting, key=lambda search: search.steps).next_release()
        asking = [search for search in waiting if search.next_release() == release]
        for search, seen in zip(asking, look(release, [s.entry for s in asking]), strict=True):
            search.saw(release, seen)
        waiting = [search for search in waiting if search.untried]
        yield from (search for search in asking if not search.untried)


def sightings(setup: Setup, ledger: Ledger, entries: Sequence[Entry]) -> list[Sighting]:
    """`ledger` has the entries of every release, and its records are not held against this one."""
    setup = replace(setup, ledger=Ledger(ledger.entries, ledger.refusals))
    cases = setup.pool.ask_all("numpy", [Resolve(setup.sources, e.example) for e in entries])
    cells = {
        entry.id: (case, Runner.parse(entry.runner))
        for entry, case in zip(entries, cases, strict=True)
        if isinstance(case, CaseInfo)
    }
    # Cells of one runner share a worker.
    names = sorted(cells, key=lambda name: str(cells[name][1]))
    runs: dict[str, CellRun | None] = {}
    for start in range(0, len(names), _BATCH):
        batch = names[start : start + _BATCH]
        runs |= dict(zip(batch, _try(setup, [cells[name] for name in batch]), strict=True))
    return [_sighting(entry, runs.get(entry.id)) for entry in entries]


def _try(setup: Setup, cells: list[tuple[CaseInfo, Runner]]) -> Sequence[CellRun | None]:
    distinct = {(case.id, runner): (case, runner) for case, runner in cells}
    try:
        runs = dict(zip(distinct, try_cells(setup, list(distinct.values())), strict=True))
    except UsageError:  # A case's own code cannot work with what this release returns.
        setup.pool.start_afresh()
        return [None] if len(cells) == 1 else [_try(setup, [cell])[0] for cell in cells]
    return [runs[case.id, runner] for case, runner in cells]


def _sighting(entry: Entry, cell: CellRun | None) -> Sighting:
    if cell is None:
        return Sighting.NEITHER
    if isinstance(failing_cell(entry, cell), FailingCell):
        return Sighting.FAULT
    is_right = cell.result.verdict == "pass" and not cell.result.copies and entry.always_shows
    return Sighting.PASS if is_right else Sighting.NEITHER
