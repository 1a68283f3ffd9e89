"""Closes the entries that a release has fixed, with a bound on the package that fixed each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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


@dataclass
class Review:
    edited: list[Entry] = field(default_factory=list)
    # What needs a person, with the entry as it becomes if they accept that.
    doubts: list[tuple[Note, Entry | None]] = field(default_factory=list)
    worth_knowing: list[Note] = field(default_factory=list)


def review(
    entries: Sequence[Entry], judged: Judged, trials: Trials, pinned: Mapping[str, str]
) -> Review:
    """`pinned` has the versions before, for an example that the record does not hold."""
    ledger, failing = trials.ledger, defaultdict(list)
    for result in judged.results:
        for name in {f.known or f.was_known for f in result.failures if not f.follows}:
            failing[name].append(result)
    by_cell = {(result.case, result.runner): result for result in judged.results}
    by_runner = {runner: store.header for (_, runner), store in judged.owners.items()}
    by_case = defaultdict(list)
    for result in judged.results:
        by_case[result.case].append(result)
    found, hidden, asked = Review(), {}, {}
    for entry in (entry for entry in entries if entry.always_shows):
        cell = entry.example, entry.runner
        owner, example = judged.owners.get(cell), by_cell.get(cell)
        header = owner.header if owner else by_runner.get(entry.runner)
        if not (header and entry.applies_to(header.versions)):
            continue
        alone = Ledger([entry], records=ledger.records)
        # Backends that ran apart have not voted on each other.
        voters = [r for r in by_case[entry.example] if judged.owners[r.case, r.runner] is owner]
        is_gone = bool(example and (_is_dropped(example) or fixed_entries(alone, voters)))
        is_hidden = bool(example and (example.failed or example.verdict == "unsupported"))
        if entry.id in failing:
            if (is_gone or is_hidden) and cell not in {
                (r.case, r.runner) for r in failing[entry.id]
            }:
                found.edited.append(_with_example(entry, failing[entry.id]))
        elif example and example.inherited and not is_gone:
            words = "Its runner is broken for every model, so it stays open"
            found.worth_knowing.append(Note(words, entry.id, [cell]))
        elif is_gone or is_hidden or example is None:
            recorded = record_match.find(ledger, *cell)
            then = recorded.versions if recorded else pinned
            asked[entry.id] = since.question(entry), _closed(entry, header, then, example)
            if is_hidden:
                words = "No cell shows it, and another fault may hide it. Accepting closes it"
                hidden[entry.id] = Note(words, entry.id, [cell])
    for name, answer in trials.settle(asked):
        if isinstance(answer, Note):
            found.doubts.append((answer, None))
        elif answer and name in hidden:
            found.doubts.append((hidden[name], answer))
        elif answer:
            found.edited.append(answer)
    return found


def _is_dropped(result: Result) -> bool:
    """Its path calls what a package has retired, so nothing can show the fault again."""
    return result.verdict == "unavailable" and result.recorded and bool(result.findings[0].lacks)


def _with_example(entry: Entry, failing: Sequence[Result]) -> Entry:
    """Its example no longer shows it, and these cells do."""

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
        return Note("No cell shows it, though no package has moved. Correct it", entry.id, cells)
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
