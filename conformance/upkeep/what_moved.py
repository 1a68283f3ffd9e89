"""Finds what made a cell fail: Keras, another package, the machine or this tool."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from .. import environment, packages
from ..errors import UsageError
from ..execute import overlay
from ..execute.single_cells import CellRun
from ..explain.keras_clone import KerasClone
from ..explain.trials import Question, Trials
from ..judge.causes import Member, same_failure
from ..judge.diff import Runs
from ..judge.stored_runs import StoredCase
from ..ledger import record_match
from ..ledger.entries import Ledger
from ..ledger.fingerprint import Fingerprinter, Mark, departure
from ..paths import Runner
from ..records.observation import CellName
from ..records.run_folder import Header
from ..records.verdicts import Finding, Result
from ..releases import Inquiry, Sighting, Stack, first_changed
from ..report.night_moved import Moved


@dataclass(frozen=True)
class Earlier:
    """What a cell ran on when it was as expected."""

    called: str
    versions: Mapping[str, str]
    marks: Sequence[Mark] = ()  # How it failed even then.
    header: Header | None = None  # The record notes no machine, and no code.


def in_run(before: Runs, result: Result) -> Earlier:
    cell = result.case, result.runner
    store, then = before.owners[cell], before.results[cell]
    marks = StoredCase(store, before.cases[result.case], Ledger()).marks(then)
    return Earlier("the night before", store.header.versions, marks, store.header)


def in_record(ledger: Ledger, result: Result) -> Earlier | None:
    if found := record_match.find(ledger, result.case, result.runner):
        return Earlier("the baseline", found.versions, found.marks)
    records = (record.of(result.backend) for record in ledger.records)
    return next((Earlier("the baseline", each.origin.versions) for each in records if each), None)


def find(
    trials: Trials, failures: Mapping[CellName, tuple[Member, Header, Earlier]]
) -> dict[CellName, Moved]:
    """Each failure comes with the header of its run."""
    releases, found = functools.cache(_releases), {}
    asked = {
        cell: (
            Question(*cell, functools.partial(_sighting, finding, then.marks)),
            inquire(Runner.parse(result.runner), now, then, releases, trials.clone),
        )
        for cell, ((result, finding), now, then) in failures.items()
    }
    unknown = Moved("")
    try:
        for cell, moved in trials.settle(asked):
            found[cell] = moved
    except UsageError as error:  # The verdicts stand without it, as when the index is down.
        unknown = Moved(f"What moved is not known. {str(error).rstrip('.')}")
    return {cell: found.get(cell, unknown) for cell in failures}


def moved_packages(runner: Runner, then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    shared = (name for name in packages.used_by(runner) if name in then and name in now)
    return [name for name in shared if not overlay.is_same(then[name], now[name])]


def stack_of(header: Header, runner: Runner) -> Stack:
    """What the runner had in that run, as far as it differs from what is installed."""
    stack = Stack(_keras_of(header))
    installed = packages.versions(environment.Keras(header.versions["keras"]))
    for name in moved_packages(runner, installed, header.versions):
        stack = stack.at(name, Version(header.versions[name]).public)
    for given in header.packages:  # These may name a dependency too.
        stack = stack.at(*given.split("=="))
    return stack


def inquire(
    runner: Runner,
    now: Header,
    then: Earlier,
    releases: Callable[[str, bool], list[Version]],
    clone: KerasClone | None = None,
) -> Inquiry[Moved]:
    moved = moved_packages(runner, then.versions, now.versions)
    was = {name: Version(then.versions[name]).public for name in moved}
    if then.header and _keras_of(then.header) != _keras_of(now):  # Checkouts may share a version.
        was["keras"] = _keras_of(then.header)
    steps = {name: _step(name, was[name], now) for name in was}
    others = _other_moves(now, then.header)
    if not was and len(others) < 2:
        return Moved(_by_elimination(others, now, then))
    everything = f"Since {then.called}, {' and '.join([*steps.values(), *others])} moved"
    tonight = back = stack_of(now, runner)
    if (seen := (yield tonight)) is Sighting.PASS:
        return Moved(
            f"The machine, or chance: on the same releases it does not fail here. {everything}"
        )
    if seen is not Sighting.FAULT:
        return Moved(f"{everything}. The cell cannot be tried here")
    untried = []
    for name in was:
        back = back.at(name, was[name])
        if (seen := (yield tonight.at(name, was[name]))) is Sighting.PASS:
            words = f"{steps[name]}: with only that put back, the cell is as in {then.called}"
            return (yield from _narrowed(words, tonight, name, was[name], now, releases, clone))
        untried += [steps[name]] * (seen is not Sighting.FAULT)
    if len(was) > 1 and (seen := (yield back)) is Sighting.PASS:
        return Moved(f"{' and '.join(steps.values())}: it is as before only with several put back")
    if seen is not Sighting.FAULT:
        return Moved(
            f"{everything}. The cell cannot be tried with {' and '.join(untried) or 'all'} put back"
        )
    tried = ", and it fails with the packages put back" if was else ""
    return Moved(_by_elimination(others[:1], now, then) + tried)


def _narrowed(
    words: str,
    tonight: Stack,
    name: str,
    was: str,
    now: Header,
    releases: Callable[[str, bool], list[Version]],
    clone: KerasClone | None,
) -> Inquiry[Moved]:
    if name == "keras" and any(Path(each).is_absolute() for each in (was, _keras_of(now))):
        return Moved(words)  # A checkout has no place among the releases.
    good, bad = Version(was), Version(Version(now.versions[name]).public)
    if bad < good:
        return Moved(words, name, was)
    search = yield from first_changed(tonight, name, good, bad, releases(name, bad.is_devrelease))
    commit = ""
    if clone and name == "keras":
        commit = yield from clone.first_changed(tonight, good, search.first)
    return Moved(words, name, was, tuple(map(str, [*search.stepped_over, search.first])), commit)


def _other_moves(now: Header, then: Header | None) -> list[str]:
    """This tool comes first, since a fault that shows on two machines is not the machine's."""
    if then is None:
        return []
    is_checkout = Path(_keras_of(now)).is_absolute()
    tool = "this tool, its cases or the Keras checkout" if is_checkout else "this tool or its cases"
    was, machine = (", ".join(filter(None, [h.platform, h.processor])) for h in (then, now))
    return [tool] * (now.code != then.code) + [f"the machine ({was} to {machine})"] * (
        was != machine
    )


def _by_elimination(others: Sequence[str], now: Header, then: Earlier) -> str:
    was = {**then.versions, **(then.header.dependencies if then.header else {})}
    rest = [
        f"{name} {was[name]} to {version}"
        for name, version in now.dependencies.items()
        if was.get(name, version) != version
    ]
    aside = f" (not tried: {', '.join(rest)})" if rest else ""
    if others:
        return f"{others[0][0].upper()}{others[0][1:]}: no package explains it{aside}"
    return f"No package that has moved since {then.called} explains it{aside}"


def _step(name: str, was: str, now: Header) -> str:
    version = _keras_of(now) if name == "keras" else Version(now.versions[name]).public
    return f"{packages.called(name, was)} to {version}"


def _keras_of(header: Header) -> str:
    """As `--keras` takes it."""
    is_checkout = header.keras and Path(header.keras).is_absolute()
    return header.keras if header.keras and is_checkout else header.versions["keras"]


def _releases(name: str, is_build: bool) -> list[Version]:
    is_nightly = is_build and name == "keras"
    return environment.releases("keras-nightly") if is_nightly else overlay.releases(name)


def _sighting(fault: Finding, before: Sequence[Mark], cell: CellRun) -> Sighting:
    """A cell that was wrong before counts as passing when it is wrong in just that way again."""
    result = cell.result
    prints = Fingerprinter(cell.case, cell.seen, cell.vote.seen.get(result.backend))
    new = [f for f in result.failures if departure(prints.mark(f), before, by_vote=True, lax=False)]
    if any(same_failure(finding, fault) for finding in new):
        return Sighting.FAULT
    return (
        Sighting.PASS
        if (result.failed or result.verdict == "pass") and not new
        else Sighting.NEITHER
    )
