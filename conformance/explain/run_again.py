"""Runs a failing cell again for `repro`, with what its report says about other cells."""

from collections.abc import Sequence
from dataclasses import replace

from ..changes.keras_source import KerasSource
from ..changes.suspects import Suspects
from ..errors import UsageError
from ..execute import plan
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import Setup
from ..judge import causes
from ..paths import Runner, all_paths, reference_of
from ..records.observation import CellName
from ..records.verdicts import Result
from ..tasks import Observe
from .shrink import FailingCell, same_fault


def after_cells(needs: tuple[CellName, ...], target: CellName, setup: Setup) -> Setup:
    def adapt(task: Observe) -> Observe:
        task = setup.adapt(task)
        return replace(task, after=needs) if (task.case, str(task.runner)) == target else task

    return replace(setup, adapt=adapt) if needs else setup


def failing_cell_of(cell_run: CellRun, setup: Setup, needs: tuple[CellName, ...]) -> FailingCell:
    result = cell_run.result
    if not result.failed:
        why = f": {result.findings[0].detail}" if result.findings else ""
        state = "passes" if result.verdict == "pass" else f"is {result.verdict}"
        advice = "If it failed in a run, pass that with --run."
        if needs:
            advice = f"It ran after {', '.join(case for case, _ in needs)}, as it did in the run."
        raise UsageError(
            f"{result.case} {state} on {result.runner} with Keras {setup.pool.keras.version}{why}."
            f" There is nothing to reproduce. {advice}"
        )
    worst = min(result.failures, key=lambda finding: finding.known is not None)
    return FailingCell(
        cell_run, cell_run.like(worst, lambda f: same_fault(f, worst)) or worst, needs=needs
    )


def suspects_of(setup: Setup, failing: FailingCell, others: Sequence[Result]) -> list[str]:
    result, cause = failing.cell.result, causes.key(failing.cell.result, failing.finding)
    alike = [r for r in others if any(causes.key(r, finding) == cause for finding in r.failures)]
    return Suspects(KerasSource(setup.pool.keras)).of([result, *alike], failing.finding, others)


def other_runners(setup: Setup, cell_run: CellRun) -> list[Result]:
    """Runs the case under a few cheap runners, so that the report can say which ones pass."""
    backend = cell_run.runner.backend
    near = [Runner(backend, p.name) for p in all_paths().values() if p.is_keras and p.shipped]
    near.append(reference_of(plan.witness(backend)))
    cells = [
        (cell_run.case, r) for r in near if r != cell_run.runner and plan.applies(cell_run.case, r)
    ]
    return [each.result for each in try_cells(setup, cells)]
