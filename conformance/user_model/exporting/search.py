"""Tries ways to export until one passes, and then leaves out each remedy that it does not need."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ... import packages
from ...cases.tensors import BATCH
from ...errors import UsageError, suggest
from ...execute.pool import OutOfTime
from ...execute.suite import Setup
from ...ledger.entries import Ledger
from ..blame import follow_up
from ..check_run import CheckRun, scratch_run
from ..profile import ModelProfile
from ..report import Blamed
from ..request import Request
from . import attempts
from .attempts import Attempt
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
    versions, file = packages.versions(setup.pool.keras), str(destination.file)
    report = ExportReport(request.name, file, request.format, profile, versions)
    setup.pool.deadline = time.monotonic() + 60 * minutes
    for each in [profile, *([profile.with_fixed(dict(fixed))] if fixed else [])]:
        with scratch_run(request, each, setup, staging) as run:
            search = Search(run, say)
            try:
                report.profile, report.fitting = run.profile, search.fitting
                ways = attempts.in_order(
                    attempts.exporters(request), request.format, search.fitting
                )
                if search.first_passing(ways):
                    search.trim()
                elif each.fixed or not fixed:
                    report.left = search.blame(setup.ledger)
                    report.passes_fixed = {} if fixed else one_size(run, search.likeliest())
            except OutOfTime:
                report.out_of_time = minutes
            report.trials += search.trials.values()
            if search.passed:
                report.passed, artifact = search.passed, Path(search.passed.row.kept or "")
                report.files = destination.hashes(artifact)
                destination.write(artifact, report.record())
        if report.passed or report.out_of_time:
            break
    return report


def one_size(run: CheckRun, ways: Sequence[Attempt]) -> dict[str, int]:
    """Sizes with which fixed one of these ways passes, if it does."""
    fixed = {name: size for name, size in run.profile.sizes[0].items() if name != BATCH}
    if not (fixed and ways):
        return {}
    with scratch_run(run.request, run.profile.with_fixed(fixed), run.setup, run.home) as other:
        return fixed if Search(other).first_passing(ways) else {}


def _check_usable(request: Request, profile: ModelProfile, fixed: Mapping[str, int]) -> None:
    if profile.weights[0] != "own":
        raise UsageError(f"{request.name} was never built, so it has no weights. Build it first.")
    dims = {dim.name: dim for dim in profile.dims}
    for name, size in fixed.items():
        if name not in dims:
            raise UsageError(f"--fix: the model has no free '{name}'.{suggest(name, dims)}")
        if not dims[name].allows(size):
            raise UsageError(f"--fix {name}={size}: the model does not take that size.")


class Search:
    def __init__(self, run: CheckRun, say: Callable[[str], None] = lambda line: None) -> None:
        self.run, self._say = run, say
        self.trials: dict[Attempt, Trial] = {}
        self.passed: Trial | None = None

    @functools.cached_property
    def fitting(self) -> attempts.FittingLayers:
        return attempts.fitting_layers(self.run.setup, self.run.profile)

    def first_passing(self, ways: Sequence[Attempt]) -> Trial | None:
        for attempt in ways:
            if attempt not in self.trials:
                trial = Trial(attempt, self.run.judge(attempt.runner), self.run.profile.fixed)
                self.trials[attempt] = trial
                self._say(f"{trial.name}: {trial.row.state}")
            if self.trials[attempt].row.safe:
                self.passed = self.trials[attempt]
                return self.passed
        return None

    def trim(self) -> None:
        """Leaves out each remedy that the file passes without."""
        assert self.passed is not None
        # Those that only edit the file go first: most models have nothing for them to edit.
        for name in sorted(self.passed.attempt.remedies, key=lambda name: name in self.fitting):
            self.first_passing([self.passed.attempt.without(name)])

    def likeliest(self) -> list[Attempt]:
        """The plain export and the one with the most remedies, unless a package is to blame."""
        able = [a for a, trial in self.trials.items() if not trial.row.lacks]
        return list(dict.fromkeys([*able[:1], *sorted(able, key=lambda a: -len(a.remedies))[:1]]))

    def blame(self, causes: Ledger) -> list[Blamed]:
        """The layers that still fail under the attempt with the most remedies."""
        results = [self.trials[attempt].row.result for attempt in reversed(self.likeliest())]
        for result in [r for r in results if r.failed and not r.findings[0].follows][:1]:
            self._say("Looking for the layers that are left")
            found = follow_up.find_layers(self.run.setup, self.run.profile, [result], causes)
            return [each for each in found.get(result.runner, []) if each.explains]
        return []
