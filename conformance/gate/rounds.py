"""Shares the time between cells and neighbours, in rounds that are short enough to steer."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence

from ..changes.watch import Reached, Watch
from ..execute.pool import OutOfTime
from ..execute.shards import Cell
from ..execute.sides import Side
from ..neighbours.examine import Examiner
from ..neighbours.search import Search
from ..paths import Role, reference_of
from ..records.verdicts import Result
from .comparison import Comparison
from .schedule import Schedule, name_of

_FIRST_ROUND, _LONGEST_ROUND = 1.0, 20.0  # In seconds. A round ends in a wait, so they grow.
_FIRST_BATCH = 0.3  # In a plan's estimated seconds, for each worker.
_LEAST_SEARCH = 60  # In seconds of one worker, for each backend.
_KEPT_TO_CONFIRM = 0.1  # The share of the time limit in which nothing new is begun.


class Rounds:
    def __init__(
        self,
        side: Side,
        watch: Watch,
        schedule: Schedule,
        comparison: Comparison,
        searches: Sequence[tuple[Search, Examiner]],
        is_mapped: Callable[[str, str], bool],
    ) -> None:
        """`is_mapped` says whether a backend's map has a cell that runs a function."""
        self._side, self._watch, self._is_mapped = side, watch, is_mapped
        self.schedule, self.comparison, self.searches = schedule, comparison, searches
        self._batch = _FIRST_BATCH * side.limits.jobs
        self._ran, self._judged = Reached(), Reached()

    @property
    def ran(self) -> Reached:
        return sum((search.ran for search, _ in self.searches), self._ran)

    @property
    def judged(self) -> Reached:
        return sum((search.judged for search, _ in self.searches), self._judged)

    @property
    def has_searched(self) -> bool:
        return all(
            search.is_complete and not examiner.waiting(search, urgent=True)
            for search, examiner in self.searches
        )

    def run(self, stop: Callable[[], bool], deadline: float) -> None:
        """`stop` is asked after each step. The deadline is on the clock of `time.monotonic`."""
        started, pool = time.monotonic(), self._side.shared
        last = deadline - (0 if math.isinf(deadline) else _KEPT_TO_CONFIRM * (deadline - started))
        while steps := self._steps():
            for step in steps:
                if (now := time.monotonic()) >= last:
                    break
                seconds = min(max((now - started) / 4, _FIRST_ROUND), _LONGEST_ROUND, last - now)
                step(seconds, last, deadline)
                if stop():
                    return
            else:
                continue
            break
        pool.deadline = deadline
        for search, examiner in self.searches:
            with contextlib.suppress(OutOfTime):
                while batch := examiner.waiting(search, urgent=True) or examiner.waiting(search):
                    examiner.examine(batch)
                    if stop():
                        return

    def _steps(self) -> list[Callable[[float, float, float], None]]:
        enough = _LEAST_SEARCH / self._side.limits.jobs
        steps: list[Callable[[float, float, float], None]] = [
            lambda *times, each=each: self._search(*each, *times)
            for each in self.searches
            if not each[0].is_exhausted
            and (self.schedule or not each[0].is_complete or each[0].seconds < enough)
        ]
        return steps + [self._cells] * bool(self.schedule)

    def _search(
        self, search: Search, examiner: Examiner, seconds: float, last: float, deadline: float
    ) -> None:
        self._side.shared.deadline = (last + deadline) / 2
        with contextlib.suppress(OutOfTime):
            search.run_for(seconds)
            self._side.shared.deadline = deadline
            if batch := examiner.waiting(search, urgent=True):
                examiner.examine(batch)
        differing = [trial.script.case for trial in search.differing if not trial.edits]
        self.schedule.promote([*search.promising, *differing[:20]], search.backend)

    def _cells(self, seconds: float, last: float, deadline: float) -> None:
        batch, began = self.schedule.take(self._batch), time.monotonic()
        comparison = self.comparison
        self._side.shared.deadline = last
        with contextlib.suppress(OutOfTime):
            comparison.suite.run(batch)
        self._side.shared.deadline = deadline
        done = [cell for cell in batch if name_of(cell) in comparison.suite.results]
        trials = (trial for search, _ in self.searches for trial in search.differing)
        comparison.settle(done, {trial.script.case for trial in trials if not trial.edits})
        self._batch *= min(max(seconds / (time.monotonic() - began), 0.3), 3)
        for cell in done:
            self.note(cell, comparison.suite.results[name_of(cell)])

    def note(self, cell: Cell, result: Result) -> None:
        (case, runner), arcs = cell, self._side.arcs
        reached = self._watch.on_tested(arcs[name_of(cell)])
        of_model = self._watch.on_tested(arcs[case.id, str(reference_of(runner.backend))])
        own = reached.functions - (set() if runner.role is Role.REFERENCE else of_model.functions)
        is_unforeseen = any(not self._is_mapped(runner.backend, function) for function in own)
        if is_unforeseen and name_of(cell) in self.schedule.chosen:
            self.schedule.add_like(cell)
        self.schedule.note(cell, reached)
        self._ran += reached
        # Where it raises at every size, the lines before the error gave nothing to judge.
        if result.judged and (result.passes or any(not each.error for each in result.failures)):
            self._judged += reached
