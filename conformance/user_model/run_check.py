"""Drives a `check`, and writes its run folder."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError
from ..execute.suite import Setup
from ..records import output_kinds
from ..records.output_folder import OutputFolder
from ..records.run_folder import Store
from . import prepare
from .check_run import FOLDER, CheckRun, artifact_folder
from .exporting import advice
from .page import write_page
from .profile import ModelProfile, write_profile
from .report import CheckReport
from .request import Request

PAGE = "check.html"


def output_folder(request: Request, out: Path) -> OutputFolder:
    kept = [artifact_folder(str(runner)) for runner in request.runners() if request.keep]
    return OutputFolder(out, output_kinds.check_that_keeps(kept), request.inputs)


def check(
    request: Request,
    profile: ModelProfile,
    setup: Setup,
    staging: Path,
    out: Path,
    say: Callable[[str], None] = lambda line: None,
) -> CheckReport:
    """The `profile` was prepared in `staging`. `say` gets progress."""
    header = setup.header()
    header = replace(header, model=request.name, runners=list(map(str, request.runners())))
    with (
        output_folder(request, out).replacing() as aside,
        contextlib.closing(Store.create(aside, header)) as store,
    ):
        profile = prepare.move(profile, staging, aside / FOLDER)
        report = _conclude(CheckRun(request, profile, setup, store, out, say), store, out, say)
        write_page(aside / PAGE, report, store)
        profile = prepare.relocated(profile, aside / FOLDER, out.resolve() / FOLDER)
        write_profile(aside / FOLDER, profile)
        # They hold the user's rows and weights.
        for file in (each for each in aside.rglob("*") if each.is_file() and not each.is_symlink()):
            file.chmod(0o600)
    report = replace(report, profile=profile)
    if report.says_nothing and not report.tried_exports:
        raise NothingJudged(report)
    return report


class NothingJudged(UsageError):
    """No runner gave an answer, as when Keras refuses the only export that was asked for."""

    def __init__(self, report: CheckReport) -> None:
        super().__init__(f"Nothing was judged.\n{report.findings()}")
        self.report = report


def _conclude(run: CheckRun, store: Store, out: Path, say: Callable[[str], None]) -> CheckReport:
    request, (results, rows) = run.request, run.results()
    if request.blames and not request.artifact:
        rows |= run.with_blame(rows)
        rows |= advice.for_exports(run, rows, say)
    for index, result in enumerate(results):
        if result.verdict != "pass":
            worst = rows[result.runner].result
            results[index] = replace(result, blame=worst.blame, part=worst.part)
    store.finish(results)
    unfit = [name for name in map(str, request.runners()) if name not in rows]
    folder = None if request.artifact else str(out)
    return CheckReport(
        request.name, run.profile, [*rows.values()], results, folder, unfit, request.require
    )
