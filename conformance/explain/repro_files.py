"""Writes a repro's files, and offers them only if a clean process shows the same fault."""

from collections.abc import Sequence
from pathlib import Path

from .. import environment
from ..errors import UsageError, storage_errors
from ..execute.suite import Setup
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO
from ..records.verdicts import Result
from . import issue, repro_script, run_repro
from .repro_parts import ReproParts
from .shrink import FailingCell

FILES = REPRO.writes


def file(
    setup: Setup, shrunk: FailingCell, original: FailingCell, others: Sequence[Result], folder: Path
) -> tuple[FailingCell, str | None]:
    """The one that was written, and why its script cannot be offered, if it cannot."""
    with OutputFolder(folder, REPRO).replacing() as aside, storage_errors(folder):
        problem = _write(setup, shrunk, original, others, aside)
        if problem and shrunk is not original:
            return original, _write(setup, original, original, others, aside)
    return shrunk, problem


def _write(
    setup: Setup,
    failing: FailingCell,
    original: FailingCell,
    others: Sequence[Result],
    folder: Path,
) -> str | None:
    backend = failing.cell.runner.backend
    parts = setup.pool.ask(backend, failing.parts_task(setup))
    if not isinstance(parts, ReproParts):
        raise UsageError(f"{parts}. Build that value from plain arguments in the case file.")
    folder.mkdir(parents=True, exist_ok=True)
    script_file, test_file, issue_file = (folder / name for name in FILES)
    for history in (False, True)[: 1 + repro_script.has_history(failing)]:
        repro = repro_script.write(failing, parts, setup.pool.limits.seconds, history=history)
        script_file.write_text(repro.script(), encoding="utf-8")
        ended = run_repro.run_fresh(script_file, backend, setup.pool)
        if not (problem := run_repro.doubt(repro, failing.finding, ended)):
            break
    if problem:
        test_file.unlink(missing_ok=True)
        issue_file.unlink(missing_ok=True)
        return problem
    entry = next((e for e in setup.ledger.entries if e.id == original.finding.known), None)
    versions = environment.versions(setup.pool.keras)
    report = issue.write(failing, repro.script(), ended, entry, others, versions)
    test_file.write_text(repro.test(), encoding="utf-8")
    issue_file.write_text(report, encoding="utf-8")
    return None
