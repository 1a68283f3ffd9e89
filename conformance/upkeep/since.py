"""Finds the first releases in which a ledger entry's example shows its fault."""

import functools
import importlib.metadata
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.version import Version

from .. import packages
from ..execute import overlay
from ..execute.single_cells import CellRun
from ..explain.keras_clone import KerasClone
from ..explain.shrink import FailingCell
from ..explain.trials import Question, Trials
from ..ledger import bounds
from ..ledger.entries import Entry
from ..releases import Inquiry, ReleaseSearch, Sighting, Stack
from .verify import failing_cell


def question(entry: Entry) -> Question:
    return Question(entry.example, entry.runner, functools.partial(_sighting, entry))


def _sighting(entry: Entry, cell: CellRun) -> Sighting:
    if isinstance(failing_cell(entry, cell), FailingCell):
        return Sighting.FAULT
    is_right = cell.result.verdict == "pass" and not cell.result.copies and entry.always_shows
    return Sighting.PASS if is_right else Sighting.NEITHER


def dated(
    entries: Sequence[Entry], versions: Mapping[str, str], trials: Trials
) -> Iterator[list[Entry]]:
    """The entries after each of three searches. They are taken to hold on `versions`."""
    releases = functools.cache(overlay.releases)

    def in_keras(entry: Entry) -> Inquiry[Entry]:
        return by_keras(entry, Version(versions["keras"]), releases("keras"))

    def in_own_package(entry: Entry) -> Inquiry[Entry]:
        own = packages.of_project(entry.project) or ""
        if own == "keras" or own not in versions or bounds.runners_without(entry, own):
            return entry
        return (yield from by_package(entry, own, Version(versions[own]), releases(own)))

    # One at a time, so that all entries ask about a release together.
    for search in (in_keras, in_own_package, functools.partial(by_commit, clone=trials.clone)):
        found = dict(trials.settle({e.id: (question(e), search(e)) for e in entries}))
        yield (entries := [found[entry.id] for entry in entries])


def by_keras(entry: Entry, installed: Version, releases: list[Version]) -> Inquiry[Entry]:
    """A release that cannot show the fault ends the search, as one that passes does."""
    search, passed_in = _search("keras", entry.since or installed, releases), entry.passed_in
    while search.untried and not (passed_in and Version(passed_in) == search.untried[-1]):
        release = search.next_release()
        seen = yield Stack().at("keras", release)
        search.note(release, seen is Sighting.FAULT)
        passed_in = str(release) if seen is Sighting.PASS else passed_in
    return replace(bounds.from_release(entry, "keras", search.first), passed_in=passed_in)


def by_package(
    entry: Entry, name: str, installed: Version, releases: list[Version]
) -> Inquiry[Entry]:
    """A release that does not fit this environment may fit a user's, so it is not ruled out."""
    search = _search(name, entry.first_release(name) or installed, releases)
    if search.untried and not entry.always_shows:  # No try of it could rule a release out.
        return bounds.from_release(entry, name, search.untried[0])
    while search.untried:
        seen = yield Stack().at(name, release := search.next_release())
        search.note(release, None if seen is Sighting.UNFIT else seen is Sighting.FAULT)
    return bounds.from_release(entry, name, min([*search.stepped_over, search.first]))


def by_commit(entry: Entry, clone: KerasClone | None) -> Inquiry[Entry]:
    if entry.commit or not (clone and entry.passed_in and entry.since):
        return entry
    first = Version(f"{entry.since.major}.{entry.since.minor}.{entry.since.micro}")
    commit = yield from clone.first_changed(Stack(), Version(entry.passed_in), first)
    return replace(entry, commit=commit or None)


def _search(name: str, first: Version, releases: list[Version]) -> ReleaseSearch[Version]:
    """Over the first release of each series, back to the oldest that this tool supports."""
    series = {each.release[:2]: each for each in reversed(releases) if each >= _oldest(name)}
    older = sorted(each for start, each in series.items() if start < first.release[:2])
    return ReleaseSearch(first, older, ends_first=True)


@functools.cache
def _oldest(name: str) -> Version:
    needs = map(Requirement, importlib.metadata.requires(packages.TOOL) or ())
    floors = (
        b for each in needs if each.name == name for b in each.specifier if b.operator == ">="
    )
    return min((Version(bound.version) for bound in floors), default=Version("0"))
