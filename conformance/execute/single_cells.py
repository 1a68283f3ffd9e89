"""Runs single cells, and keeps what a repro needs of them."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import environment
from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..explain.repro_parts import Resolve
from ..judge.stored_runs import judge_for
from ..judge.vote import Panel
from ..paths import Runner, path_named
from ..records.error_text import signature
from ..records.observation import Observation
from ..records.run_folder import Header, Store
from ..records.verdicts import Finding, Result
from . import plan
from .suite import Setup, Suite


@dataclass(frozen=True)
class Trial:
    case: CaseInfo
    result: Result
    seen: Observation
    panel: Panel

    @property
    def runner(self) -> Runner:
        return Runner.parse(self.result.runner)

    def like(self, original: Finding, at: dict[str, int] | None = None) -> Finding | None:
        """The same failure, at the smallest sizes that show it."""
        same = [f for f in self.result.failures if _essence(f) == _essence(original)]
        same = [finding for finding in same if at is None or finding.sizes in (None, at)]
        return min(same, key=lambda finding: sum((finding.sizes or {}).values()), default=None)


def _essence(finding: Finding) -> tuple[object, ...]:
    error = signature(finding.error) if finding.error else ""
    return finding.verdict, finding.stage, error, finding.tie, finding.follows


def resolve(setup: Setup, case_id: str, runner: Runner) -> CaseInfo:
    found = setup.pool.ask(runner.backend, Resolve(setup.folders, case_id, setup.edit))
    if not isinstance(found, CaseInfo):
        raise UsageError(found)
    if not plan.applies(found, runner):
        raise UsageError(
            f"{found.id} has no cell on {runner}: exports are for inference,"
            " predict needs a batch, and a random case is reloaded only if it has a seed."
        )
    return found


def try_cells(setup: Setup, cells: Sequence[tuple[CaseInfo, Runner]]) -> list[Trial]:
    with scratch_store(setup) as store:
        trials = []
        results = Suite(setup, store).run([*cells, *_voters(cells)])
        for (case, _), result in zip(cells, results, strict=False):
            seen = store.get(result.case, result.runner)
            assert seen is not None
            judge = judge_for(store, case, setup.ledger)
            panel = judge.gradients if result.path == "train" else judge.panel
            trials.append(Trial(case, result, seen, panel))
        return trials


def _voters(cells: Sequence[tuple[CaseInfo, Runner]]) -> list[tuple[CaseInfo, Runner]]:
    """A fault in gradients, or in a dtype, may show only in a vote."""
    asked = {(case.id, runner) for case, runner in cells}
    others = {
        (case.id, other): (case, other)
        for case, runner in cells
        if (path := path_named(runner.path)).learns
        for other in (Runner(backend, runner.path) for backend in environment.installed_backends())
        if path.cost(other.backend) and (case.id, other) not in asked
    }
    for case, runner in cells:
        other = Runner(plan.witness(runner.backend), "eager")
        if case.op and runner.path == "eager" and (case.id, other) not in asked:
            others[case.id, other] = (case, other)
    return list(others.values())


def try_cell(setup: Setup, case_id: str, runner: Runner) -> Trial:
    return try_cells(setup, [(resolve(setup, case_id, runner), runner)])[0]


@contextlib.contextmanager
def scratch_store(setup: Setup) -> Iterator[Store]:
    header = Header(setup.seed, environment.versions(setup.pool.keras), "", "")
    with (
        tempfile.TemporaryDirectory(prefix="conformance-trial-") as folder,
        contextlib.closing(Store.create(Path(folder), header)) as store,
    ):
        yield store
