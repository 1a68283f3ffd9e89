"""Tries ways to export until one passes."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ... import packages
from ...cases.tensors import BATCH
from ...errors import UsageError, suggest
from ...execute.pool import OutOfTime
from ...execute.suite import Setup
from ...ledger.entries import Ledger
from ...remedy import Changes, Wishes, read_note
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
LOOKUPS_APART = "--lookups-apart"


@dataclass(frozen=True)
class Consent:
    """What the user allows, if nothing passes without it."""

    fixed: Mapping[str, int] = field(default_factory=dict)
    lookups_apart: bool = False


def export(
    request: Request,
    profile: ModelProfile,
    setup: Setup,
    staging: Path,
    destination: Destination,
    consent: Consent,
    minutes: float,
    say: Callable[[str], None] = lambda line: None,
) -> ExportReport:
    """The `profile` was prepared in `staging`."""
    _check_usable(request, profile, fixed := consent.fixed)
    # No ledger can excuse a file that is to be shipped.
    wishes = Wishes(profile.output_axes, destination.weights_file)
    request = replace(request, keep=True, accepts=False, wishes=wishes)
    versions, file = packages.versions(setup.pool.keras), str(destination.file)
    report = ExportReport(request.name, file, request.format, profile, versions)
    ways = attempts.in_order(attempts.exporters(request))
    apart = attempts.asking_for(LOOKUPS_APART, ways) if profile.takes_text else []
    setup.pool.deadline = time.monotonic() + 60 * minutes
    for each in [profile, *([profile.with_fixed(dict(fixed))] if fixed else [])]:
        with scratch_run(request, each, setup, staging) as run:
            search, report.profile = Search(run, say), run.profile
            try:
                search.first_passing([*ways, *apart * consent.lookups_apart])
                if not search.passed and (each.fixed or not fixed):
                    _advise(report, search, apart, setup.ledger)
            except OutOfTime:
                report.out_of_time = minutes
            report.trials += search.trials.values()
            if search.passed:
                report.passed, artifact = search.passed, Path(search.passed.row.kept or "")
                report.changes = read_note(artifact.parent, Changes)
                report.files = destination.hashes(artifact)
                destination.write(artifact, report.record())
        if report.passed or report.out_of_time:
            break
    return report


def _advise(report: ExportReport, failed: "Search", apart: list[Attempt], causes: Ledger) -> None:
    """Each piece of advice has been tried."""
    for trial in (each for each in failed.trials.values() if each.row.state == "copies"):
        if not failed.run.profile.reference:  # The file is that backend's model, at every size.
            report.passes_with = [f"--reference {trial.attempt.exporter.backend}"]
            return
    if Search(failed.run).first_passing([way for way in apart if way not in failed.trials]):
        report.passes_with = [LOOKUPS_APART]
        return
    report.left = failed.blame(causes)
    if not failed.run.profile.fixed:
        sizes = one_size(failed.run, failed.likeliest())
        report.passes_with = [f"--fix {name}={size}" for name, size in sizes.items()]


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

    def likeliest(self) -> list[Attempt]:
        """The plain export, and the last with remedies on its backend. No package is to blame."""
        able = [a for a, trial in self.trials.items() if not trial.row.lacks]
        helped = [a for a in able if a.remedied and a.exporter.backend == able[0].exporter.backend]
        most = sorted(helped, key=lambda attempt: len(attempt.applied))[-1:]
        return list(dict.fromkeys([*able[:1], *most]))

    def blame(self, causes: Ledger) -> list[Blamed]:
        """The layers that still fail under the attempt with the most remedies."""
        results = [self.trials[attempt].row.result for attempt in reversed(self.likeliest())]
        for result in [r for r in results if r.failed and not r.findings[0].follows][:1]:
            self._say("Looking for the layers that are left")
            found = follow_up.find_layers(self.run.setup, self.run.profile, [result], causes)
            return [each for each in found.get(result.runner, []) if each.explains]
        return []
