"""Runs the chosen cells a batch at a time, and those that fail on the base too."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..execute import plan
from ..execute.pool import Job, OutOfTime, Pool
from ..execute.shards import Cell
from ..execute.suite import Setup, Suite
from ..judge.diff import Pair, regression
from ..ledger.record_match import find
from ..paths import reference_of
from ..records.observation import CellName, Failure
from ..records.run_folder import Store
from ..records.verdicts import FAILURES, Result
from ..tasks import LIST_OPS, Observe

# A batch starts small, to show the first regression soon, and grows, since each ends in a wait.
_FIRST_BATCH = 2.0  # In a plan's estimated seconds, for each worker.
_BATCH_SECONDS = (4, 30)
_KEPT_FOR_BASE = 0.1  # The share of the time limit in which only the base still runs.


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)
    regressions: list[Pair] = field(default_factory=list)
    fixes: list[Pair] = field(default_factory=list)
    on_base: int = 0  # How many cells ran there.
    uncompared: list[Result] = field(default_factory=list)  # New failures that the time cut off.

    @property
    def is_red(self) -> bool:
        return bool(self.regressions or self.uncompared)


class Comparison:
    """`suite` runs the tested Keras. `base` and its store are for the Keras before the change."""

    def __init__(self, suite: Suite, base: Setup, base_store: Store, *, confirms: bool) -> None:
        self._suite, self._confirms = suite, confirms
        self._base = Suite(replace(base, adapt=self._after_the_same_cells), base_store)
        self._imported: set[str] = set()
        self.outcome = Outcome()

    def run(self, cells: Sequence[Cell], stop: Callable[[], bool], deadline: float) -> bool:
        """Returns False if `stop`, which is asked after each batch, or the deadline ended it.

        The deadline is on the clock of `time.monotonic`.
        """
        kept = 0 if math.isinf(deadline) else _KEPT_FOR_BASE * (deadline - time.monotonic())
        for batch in _batches(cells, self._suite.setup.pool.limits.jobs):
            self._suite.setup.pool.deadline = deadline - kept
            with contextlib.suppress(OutOfTime):
                self._suite.run(batch)
            self._suite.setup.pool.deadline = self._base.setup.pool.deadline = deadline
            self._settle([cell for cell in batch if _name(cell) in self._suite.results])
            if stop() or time.monotonic() >= deadline - kept:
                return False
        return True

    def _settle(self, cells: Sequence[Cell]) -> None:
        outcome, results = self.outcome, self._suite.results
        doubted = [cell for cell in cells if self._needs_base(results[_name(cell)])]
        for backend in {runner.backend for _, runner in doubted}:
            self._base.setup.pool.warm(backend)  # It imports while the failures are confirmed.
        with contextlib.suppress(OutOfTime):
            if self._confirms:
                self._suite.confirm()
            for backend in sorted({runner.backend for _, runner in doubted} - self._imported):
                check_imports(self._base.setup.pool, backend)
                self._imported.add(backend)
            self._base.run(doubted)
        cut_off = {_name(cell) for cell in doubted} - self._base.results.keys()
        outcome.uncompared += [results[name] for name in sorted(cut_off) if results[name].is_new]
        now = (results[_name(cell)] for cell in cells)
        outcome.results += [r for r in now if r.is_new or (r.case, r.runner) not in cut_off]
        for cell in (cell for cell in doubted if _name(cell) not in cut_off):
            self._compare(cell[0], self._base.results[_name(cell)], results[_name(cell)])

    def _compare(self, case: CaseInfo, then: Result, now: Result) -> None:
        self.outcome.on_base += 1
        if now.flaky or "unsteady" in (then.loose, now.loose):  # Chance decides these.
            return
        if worse := regression(self._base.store, self._suite.store, case, then, now):
            self.outcome.regressions.append((then, worse))
        elif then.failed and now.verdict == "pass":
            self.outcome.fixes.append((then, now))

    def _needs_base(self, result: Result) -> bool:
        """A pass needs it only to show a fix, where the record says that the cell used to fail."""
        if result.verdict != "pass":
            return not (result.inherited and result.verdict == "unavailable")
        found = find(self._suite.setup.ledger, result.case, result.runner)
        return bool(found and any(mark.verdict in FAILURES for mark in found.marks))

    def _after_the_same_cells(self, task: Observe) -> Observe:
        result = self._suite.results.get((task.case, str(task.runner)))
        return replace(task, after=result.needs) if result else task


def check_imports(pool: Pool, backend: str) -> None:
    (answer,) = pool.gather([Job(backend, "questions", LIST_OPS)])
    if isinstance(answer, Failure):
        place = answer.traceback.rpartition("\n")[2]
        raise UsageError(
            f"The Keras of {pool.keras.given} does not import on {backend}:"
            f" {place + ': ' if place else ''}{answer.text}"
        )


def _batches(cells: Sequence[Cell], jobs: int) -> Iterator[list[Cell]]:
    """A case's reference runs with its first cell anyway, so it is in the same batch."""
    waiting = {_name(cell): cell for cell in cells}
    size, started = _FIRST_BATCH * jobs, time.monotonic()
    while waiting:
        batch: list[Cell] = []
        cost, began = 0.0, time.monotonic()
        while waiting and cost < size:
            case, runner = waiting.pop(next(iter(waiting)))
            reference = waiting.pop(_name((case, reference_of(runner.backend))), None)
            batch += filter(None, [reference, (case, runner)])
            cost += plan.cost(runner).seconds
        yield batch
        now, (least, most) = time.monotonic(), _BATCH_SECONDS
        wanted = min(max((now - started) / 3, least), most)
        size *= min(max(wanted / (now - began), 0.5), 2)


def _name(cell: Cell) -> CellName:
    return cell[0].id, str(cell[1])
