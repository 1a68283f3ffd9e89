"""Closes the entries that a release has fixed, with a bound on the package that fixed each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from packaging.version import Version

from .. import packages
from ..execute import plan
from ..explain.trials import Trials
from ..judge.stored_runs import fixed_entries
from ..ledger import bounds, record_match
from ..ledger.entries import Entry, Ledger
from ..paths import Runner
from ..records.run_folder import Header
from ..records.verdicts import Result
from ..releases import Inquiry, Sighting
from . import since
from .differences import Judged, Note
from .what_moved import moved_packages, stack_of


def review(
    entries: Sequence[Entry], judged: Judged, trials: Trials, pinned: Mapping[str, str]
) -> tuple[list[Entry], list[Note], list[Note]]:
    """The entries that change, what needs a person, and what is only worth knowing.

    `pinned` has the versions before, for an example that the record does not hold.
    """
    ledger, failing = trials.ledger, defaultdict(list)
    for result in judged.results:
        for name in {f.known or f.was_known for f in result.failures if not f.follows}:
            failing[name].append(result)
    by_cell = {(result.case, result.runner): result for result in judged.results}
    by_runner = {runner: store.header for (_, runner), store in judged.owners.items()}
    by_case = defaultdict(list)
    for result in judged.results:
        by_case[result.case].append(result)
    edited, hidden, asked = [], [], {}
    for entry in (entry for entry in entries if entry.always_shows):
        cell = entry.example, entry.runner
        owner, example = judged.owners.get(cell), by_cell.get(cell)
        header = owner.header if owner else by_runner.get(entry.runner)
        if not (header and entry.applies_to(header.versions)):
            continue
        alone = Ledger([entry], records=ledger.records)
        is_gone = bool(example and (_is_dropped(example) or fixed_entries(alone, by_case[cell[0]])))
        if entry.id in failing:
            edited += [_with_example(entry, failing[entry.id])] * is_gone
        elif is_gone or example is None:
            found = record_match.find(ledger, *cell)
            then = found.versions if found else pinned
            asked[entry.id] = since.question(entry), _closed(entry, header, then, example)
        elif example.verdict != "pass":
            words = f"Its example is now `{example.verdict}`, for another reason. It stays open"
            hidden.append(Note(words, entry.id, [cell]))
    answers = [answer for _, answer in trials.settle(asked)]
    edited += [each for each in answers if isinstance(each, Entry)]
    return edited, [each for each in answers if isinstance(each, Note)], hidden


def _is_dropped(result: Result) -> bool:
    """Its path calls what a package has retired, so nothing can show the fault again."""
    return result.verdict == "unavailable" and result.recorded and bool(result.findings[0].lacks)


def _with_example(entry: Entry, failing: Sequence[Result]) -> Entry:
    """A fix of some of its cells has taken in the example."""

    def plainness(result: Result) -> tuple[object, ...]:
        is_apart, length = plan.is_apart(Runner.parse(result.runner)), len(result.case)
        return result.inherited, is_apart, result.runner != entry.runner, length, result.case

    plainest = min(failing, key=plainness)
    return replace(entry, example=plainest.case, runner=plainest.runner)


def _closed(
    entry: Entry, now: Header, then: Mapping[str, str], example: Result | None
) -> Inquiry[Entry | Note | None]:
    runner, cells = Runner.parse(entry.runner), [(entry.example, entry.runner)]
    moved, stack = moved_packages(runner, then, now.versions), stack_of(now, runner)
    # No tier need pick an example.
    if example is None and not (moved and (yield stack) is Sighting.PASS):
        return None
    if example and _is_dropped(example):
        moved = [name for name in moved if example.findings[0].lacks.startswith(f"{name} ")]
    if not moved:
        return Note("Its example passes, though no package has moved. Correct it", entry.id, cells)
    moved.sort(key=lambda name: name != packages.of_project(entry.project))
    for name in moved:
        back = stack.at(name, Version(then[name]).public)
        if len(moved) == 1 or (yield back) is Sighting.FAULT:
            break
    else:
        words = f"It is fixed, but not by one of {', '.join(moved)} alone. Bound it by hand"
        return Note(words, entry.id, cells)
    if others := bounds.runners_without(entry, name):
        words = f"{name} has fixed it, but it also covers {', '.join(others)}. Split it"
        return Note(words, entry.id, cells)
    return bounds.until_release(entry, name, Version(now.versions[name]))
