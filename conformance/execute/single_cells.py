"""Runs single cells, and keeps what a repro needs of them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .. import environment
from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..errors import UsageError
from ..judge.causes import same_failure
from ..judge.stored_runs import judge_for
from ..judge.vote import Vote
from ..paths import Role, Runner, path_named, reference_of
from ..records.observation import Observation
from ..records.run_folder import Store
from ..records.verdicts import Finding, Result
from ..remedy import remedies_in
from ..scratch import Scratch
from ..tasks import Resolve
from . import plan
from .suite import Setup, Suite


@dataclass(frozen=True)
class CellRun:
    case: CaseInfo
    result: Result
    seen: Observation
    vote: Vote

    @property
    def runner(self) -> Runner:
        return Runner.parse(self.result.runner)

    def like(
        self, original: Finding, only: Callable[[Finding], bool] = lambda finding: True
    ) -> Finding | None:
        """The same failure, at the smallest sizes that show it."""
        same = [f for f in self.result.failures if same_failure(f, original) and only(f)]
        same = [f for f in same if (f.tie, f.follows) == (original.tie, original.follows)]
        return min(same, key=lambda finding: sum((finding.sizes or {}).values()), default=None)


def resolve(setup: Setup, case_id: str, runner: Runner) -> CaseInfo:
    if remedies_in(dict(runner.options)):
        raise UsageError(f"{runner} is our code as well as Keras's. Leave out the remedy.")
    found = setup.pool.ask(runner.backend, Resolve(setup.sources, case_id, setup.edit))
    if not isinstance(found, CaseInfo):
        raise UsageError(found)
    if not plan.applies(found, runner):
        raise UsageError(
            f"{found.id} has no cell on {runner}: exports are for inference,"
            " predict needs a batch, a random case is reloaded only if it has a seed, and a routine"
            " has no model to export."
        )
    return found


def try_cells(setup: Setup, cells: Sequence[tuple[CaseInfo, Runner]]) -> list[CellRun]:
    with scratch_store(setup) as store:
        runs = []
        results = Suite(setup, store).run([*cells, *_voters(cells)])
        for (case, _), result in zip(cells, results, strict=False):
            seen = store.get(result.case, result.runner)
            assert seen is not None
            judge = judge_for(store, case, setup.ledger)
            runs.append(CellRun(case, result, seen, judge.vote_on(Runner.parse(result.runner))))
        return runs


def _voters(cells: Sequence[tuple[CaseInfo, Runner]]) -> list[tuple[CaseInfo, Runner]]:
    """A fault in gradients, or in a dtype, may show only in a vote."""
    asked = {(case.id, runner) for case, runner in cells}
    others = {
        (case.id, other): (case, other)
        for case, runner in cells
        if runner.role is Role.GRADIENTS
        for other in (Runner(backend, runner.path) for backend in environment.installed_backends())
        if path_named(runner.path).cost(other.backend) and (case.id, other) not in asked
    }
    for case, runner in cells:
        other = reference_of(plan.witness(runner.backend))
        if case.kind is Kind.OP and runner.role is Role.REFERENCE and (case.id, other) not in asked:
            others[case.id, other] = (case, other)
    return list(others.values())


def try_cell(setup: Setup, case_id: str, runner: Runner) -> CellRun:
    return try_cells(setup, [(resolve(setup, case_id, runner), runner)])[0]


@contextlib.contextmanager
def scratch_store(setup: Setup) -> Iterator[Store]:
    header = setup.header()
    with (
        Scratch() as scratch,
        contextlib.closing(Store.create(scratch.path, header)) as store,
    ):
        yield store
