"""Tries ways to export until one passes, and then leaves out each remedy that it does not need."""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ...errors import UsageError, suggest
from ...execute.pool import OutOfTime
from ...execute.suite import Setup
from ...records.run_folder import Store, new_header
from ...scratch import Scratch
from .. import export_attempts, prepare
from ..blame import follow_up
from ..export_attempts import Attempt
from ..profile import ModelProfile
from ..request import Request
from ..run_check import FOLDER, CheckRun
from .destination import Destination
from .report import ExportReport, Trial

MINUTES = 30


def export(
    request: Request,
    profile: ModelProfile,
    setup: Setup,
    staging: Path,
    destination: Destination,
    fixed: Mapping[str, int],
    minutes: float,
    say: Callable[[str], None] = lambda line: None,
) -> ExportReport:
    """The `profile` was prepared in `staging`. `fixed` is used only if nothing else passes."""
    _check_usable(request, profile, fixed)
    # No ledger can excuse a file that is to be shipped.
    request = replace(request, keep=True, accepts=False)
    header = new_header(setup.pool.keras, setup.seed, setup.pool.device)
    file = str(destination.file)
    report = ExportReport(request.name, file, request.format, profile, header.versions)
    setup.pool.deadline = time.monotonic() + 60 * minutes
    for each in [profile, *([profile.with_fixed(dict(fixed))] if fixed else [])]:
        with (
            Scratch() as scratch,
            contextlib.closing(Store.create(scratch.path, header)) as store,
        ):
            report.profile = prepare.move(each, staging, scratch.path / FOLDER)
            run = CheckRun(request, report.profile, setup, store, scratch.path, lambda line: None)
            search = _Search(request, run, report, say)
            try:
                search.find()
                if not report.passed and (each.fixed or not fixed):
                    search.blame(setup)
            except OutOfTime:
                report.out_of_time = minutes
            if report.passed:
                destination.write(Path(report.passed.row.kept or ""), report.record())
        if report.passed or report.out_of_time:
            break
    return report


def _check_usable(request: Request, profile: ModelProfile, fixed: Mapping[str, int]) -> None:
    if profile.weights[0] != "own":
        raise UsageError(f"{request.name} was never built, so it has no weights. Build it first.")
    dims = {dim.name: dim for dim in profile.dims}
    for name, size in fixed.items():
        if name not in dims:
            raise UsageError(f"--fix: the model has no free '{name}'.{suggest(name, dims)}")
        if not dims[name].allows(size):
            raise UsageError(f"--fix {name}={size}: the model does not take that size.")


class _Search:
    def __init__(
        self, request: Request, run: CheckRun, report: ExportReport, say: Callable[[str], None]
    ) -> None:
        self._request, self._run, self._report, self._say = request, run, report, say
        self._failed: dict[Attempt, Trial] = {}

    def find(self) -> None:
        report = self._report
        report.fitting = export_attempts.fitting_layers(self._run.setup, report.profile)
        exporters = export_attempts.exporters(self._request)
        for attempt in export_attempts.in_order(exporters, self._request.format, report.fitting):
            if self._passes(attempt):
                break
        # Those that only edit the file go first: most models have nothing for them to edit.
        names = report.passed.attempt.remedies if report.passed else ()
        for name in sorted(names, key=lambda name: name in report.fitting):
            assert report.passed is not None
            self._passes(report.passed.attempt.without(name))

    def _passes(self, attempt: Attempt) -> bool:
        if attempt in self._failed:
            return False
        trial = Trial(attempt, self._run.judge(attempt.runner), self._report.profile.fixed)
        self._report.trials.append(trial)
        self._say(f"{trial.name}: {trial.row.state}")
        if trial.row.safe:
            self._report.passed = trial
        else:
            self._failed[attempt] = trial
        return trial.row.safe

    def blame(self, setup: Setup) -> None:
        """Names the layers that still fail under the attempt with the most remedies."""
        results = [
            self._failed[attempt].row.result
            for attempt in sorted(self._failed, key=lambda each: -len(each.remedies))
        ]
        for result in [r for r in results if r.failed and not r.findings[0].follows][:1]:
            self._say("Looking for the layers that are left")
            found = follow_up.find_layers(
                self._run.setup, self._report.profile, [result], setup.ledger
            )
            self._report.left = [each for each in found.get(result.runner, []) if each.explains]
