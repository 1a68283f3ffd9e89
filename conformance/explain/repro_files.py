"""Writes a repro's files, and offers them only if the script fails just where the fault is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .. import packages
from ..errors import UsageError, storage_errors
from ..execute.single_cells import resolve
from ..execute.suite import Setup
from ..ledger.entries import Entry
from ..paths import Runner
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO
from ..records.verdicts import Result
from ..report.night_moved import Moved
from ..scratch import Scratch
from . import issue, repro_script, run_repro
from .controls import Control, find_controls, suited_backends, suits
from .repro_parts import CollectReproParts, ReproParts
from .repro_script import EarlierCell, Repro
from .shrink import FailingCell

FILES = REPRO.writes


@dataclass(frozen=True)
class Written:
    failing: FailingCell
    problem: str | None = None  # Why its script cannot be offered.
    passes: tuple[str, ...] = ()  # Where the script was seen to pass.


def file(
    setup: Setup,
    shrunk: FailingCell,
    original: FailingCell,
    others: Sequence[Result],
    folder: Path,
    installed: Setup | None = None,
    suspects: Sequence[str] = (),
    entry: Entry | None = None,
    moved: Moved | None = None,
) -> Written:
    """`installed` runs the installed Keras, when another is under test."""
    entry = entry or next((e for e in setup.ledger.entries if e.id == original.finding.known), None)
    controls = list(find_controls(setup, original, others, installed))
    with OutputFolder(folder, REPRO).replacing() as aside, storage_errors(folder):
        written = _write(setup, shrunk, entry, others, controls, suspects, moved, aside)
        if written.problem and shrunk is not original:
            written = _write(setup, original, entry, others, controls, suspects, moved, aside)
    return written


def _write(
    setup: Setup,
    failing: FailingCell,
    entry: Entry | None,
    others: Sequence[Result],
    controls: Sequence[Control],
    suspects: Sequence[str],
    moved: Moved | None,
    folder: Path,
) -> Written:
    backend, seconds = failing.cell.runner.backend, setup.pool.limits.seconds
    collected = _parts(setup, failing.parts_task(setup))
    earlier = [_earlier_cell(setup, *name) for name in failing.needs]
    folder.mkdir(parents=True, exist_ok=True)
    script_file, test_file, issue_file = (folder / name for name in FILES)
    for parts, history in repro_script.fallbacks(failing, collected, earlier=bool(earlier)):
        repro = repro_script.write(failing, parts, seconds, history=history, earlier=earlier)
        script_file.write_text(repro.script(), encoding="utf-8")
        ended = run_repro.run_fresh(script_file, backend, setup.pool)
        if not (problem := run_repro.doubt(repro, failing.finding, ended)):
            break
    suited = [control for control in controls if suits(control.backend, failing, parts)]
    alone = repro_script.write(failing, parts, seconds, history=history)
    for control in suited:
        problem = problem or _fails_at(control, alone if control.alone else repro)
    if problem:
        test_file.unlink(missing_ok=True)
        issue_file.unlink(missing_ok=True)
        return Written(failing, problem)
    passes = tuple(control.place for control in suited)
    versions = packages.versions(setup.pool.keras)
    report = issue.write(
        failing, repro.script(), ended, entry, others, versions, passes, suspects, moved
    )
    name = re.sub(r"\W", "_", entry.id) if entry else "repro"
    test_file.write_text(repro.test(name, suited_backends(failing, parts)), encoding="utf-8")
    issue_file.write_text(report, encoding="utf-8")
    return Written(failing, passes=passes)


def _parts(setup: Setup, task: CollectReproParts) -> ReproParts:
    parts = setup.pool.ask(task.runner.backend, task)
    if not isinstance(parts, ReproParts):
        raise UsageError(f"{parts}. Build that value from plain arguments in the case file.")
    return parts


def _earlier_cell(setup: Setup, case_id: str, runner_name: str) -> EarlierCell:
    runner = Runner.parse(runner_name)
    case = resolve(setup, case_id, runner)
    task = CollectReproParts(setup.sources, case_id, runner, setup.seed, case.sizes[0])
    return EarlierCell(case, runner, _parts(setup, task))


def _fails_at(control: Control, repro: Repro) -> str | None:
    with Scratch() as scratch:
        script = scratch.path / "repro.py"
        script.write_text(replace(repro, backend=control.backend).script(), encoding="utf-8")
        ended = run_repro.run_fresh(script, control.backend, control.pool)
    if ended.code == 0:
        return None
    error = run_repro.last_error(ended.output)
    return f"the script also fails {control.place}, where the case passes: {error}"
