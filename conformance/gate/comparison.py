"""Runs cells on the tested Keras, and those that do not pass on the base too."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..execute.pool import Job, OutOfTime, Pool
from ..execute.shards import Cell
from ..execute.suite import Setup, Suite
from ..judge.diff import Pair
from ..judge.weigh import Weight, weigh
from ..ledger.record_match import find
from ..records.observation import Failure
from ..records.run_folder import Store
from ..records.verdicts import FAILURES, Result
from ..tasks import LIST_OPS, Observe
from .schedule import name_of


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)  # Of the cells that are settled.
    weighed: dict[Weight, list[Pair]] = field(default_factory=dict)  # Those that ran on the base.
    uncompared: list[Result] = field(default_factory=list)  # New failures that the time cut off.

    def of(self, weight: Weight) -> list[Pair]:
        return self.weighed.setdefault(weight, [])


class Comparison:
    """`suite` runs the tested Keras. `base` and its store are for the Keras before the change."""

    def __init__(self, suite: Suite, base: Setup, base_store: Store, *, confirms: bool) -> None:
        self.suite, self._confirms = suite, confirms
        self._base = Suite(replace(base, adapt=self._after_the_same_cells), base_store)
        self.outcome = Outcome()

    def settle(self, cells: Sequence[Cell], differing: Collection[str]) -> None:
        """For cells that have run. The cases in `differing` run on the base even if they pass."""
        outcome, results = self.outcome, self.suite.results
        doubted = [
            c for c in cells if c[0].id in differing or self._needs_base(results[name_of(c)])
        ]
        with contextlib.suppress(OutOfTime):
            self._base.run(doubted)
        compared = [cell for cell in doubted if name_of(cell) in self._base.results]
        weights = {name_of(cell): self._weigh(cell[0], name_of(cell)) for cell in compared}
        if self._confirms and (worse := {n for n, w in weights.items() if w[0] == "regression"}):
            try:
                self.suite.confirm(lambda result: (result.case, result.runner) in worse)
            except OutOfTime:
                weights = {name: each for name, each in weights.items() if name not in worse}
        cut_off = {name_of(cell) for cell in doubted} - weights.keys()
        outcome.uncompared += [results[name] for name in sorted(cut_off) if results[name].is_new]
        outcome.results += [results[name_of(c)] for c in cells if name_of(c) not in cut_off]
        for name, (weight, found) in weights.items():
            now = results[name]
            shown = replace(found, needs=now.needs)
            outcome.of("same" if now.flaky else weight).append((self._base.results[name], shown))

    def _weigh(self, case: CaseInfo, name: tuple[str, str]) -> tuple[Weight, Result]:
        then, now = self._base.results[name], self.suite.results[name]
        if "unsteady" in (then.loose, now.loose):  # Chance decides these.
            return "same", now
        return weigh(self._base.store, self.suite.store, case, then, now)

    def _needs_base(self, result: Result) -> bool:
        """A pass needs it only to show a fix, where the record says that the cell used to fail."""
        if result.verdict != "pass":
            return not (result.inherited and result.verdict == "unavailable")
        found = find(self.suite.setup.ledger, result.case, result.runner)
        return bool(found and any(mark.verdict in FAILURES for mark in found.marks))

    def _after_the_same_cells(self, task: Observe) -> Observe:
        result = self.suite.results.get((task.case, str(task.runner)))
        return replace(task, after=result.needs) if result else task


def check_imports(pool: Pool, backend: str, name: str) -> None:
    (answer,) = pool.gather([Job(backend, "questions", LIST_OPS)])
    if isinstance(answer, Failure):
        place = answer.traceback.rpartition("\n")[2]
        raise UsageError(
            f"The Keras of {name} does not import on {backend}:"
            f" {place + ': ' if place else ''}{answer.text}"
        )
