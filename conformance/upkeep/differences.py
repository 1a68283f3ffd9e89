"""How the cells of whole runs differ from a ledger and its record, and which need a person."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..judge.causes import Cause, group
from ..judge.stored_runs import judge_again
from ..ledger import record_match
from ..ledger.entries import Ledger
from ..paths import Runner
from ..records.observation import CellName
from ..records.run_folder import Store
from ..records.sentences import CHANGES
from ..records.verdicts import Result
from ..report.terminal import count
from .what_moved import moved_packages

_REFUSED, _UNJUDGED = "refused", "unjudged"  # These names stand where there is no entry.


@dataclass(frozen=True)
class Note:
    words: str
    name: str = ""  # What `--accept` calls it. Without one it cannot be accepted.
    cells: Sequence[CellName] = ()


@dataclass(frozen=True)
class Judged:
    """The cells of some runs, judged by today's ledger. Several runs may hold one cell.

    The runs are given oldest first. A cell that has run again on other code, as after its case or
    its runner was mended, counts only as it did then.
    """

    results: list[Result]
    owners: dict[CellName, Store]
    cases: dict[str, CaseInfo]

    @classmethod
    def of(cls, stores: Sequence[Store], ledger: Ledger) -> "Judged":
        judged = cls([], {}, {})
        held: dict[CellName, list[tuple[Store, Result]]] = defaultdict(list)
        for store in stores:
            judged.cases.update(store.cases())
            for result in filter(_has_run, judge_again(store, ledger, failures_only=True)):
                cell = result.case, result.runner
                held[cell] = [e for e in held[cell] if not _gives_way(e[0], store, result.runner)]
                held[cell].append((store, result))
        for cell, answers in held.items():
            for store, result in answers:
                judged.results.append(result)
                if result.failed or cell not in judged.owners:
                    judged.owners[cell] = store
        return judged


def _gives_way(earlier: Store, later: Store, runner: str) -> bool:
    """A pass on other releases says nothing of what the mend did."""
    then, now = earlier.header, later.header
    moved = moved_packages(Runner.parse(runner), then.versions, now.versions)
    return then.code != now.code and not moved


def _has_run(result: Result) -> bool:
    """Not so if its runner lacks a package. What a release has dropped is a result."""
    is_absent = result.inherited and result.verdict == "unavailable"
    return not is_absent or bool(result.findings[0].lacks or result.findings[0].follows)


def without_entry(judged: Judged) -> list[Cause]:
    return group(judged.results, judged.cases, lambda _, f: not (f.known or f.change))


def changed(judged: Judged, ledger: Ledger) -> list[Note]:
    """What a cover would hide. An error in other words is left out, if a cover has those too."""
    cells: dict[tuple[str, str], list[CellName]] = defaultdict(list)
    recorded = _recorded_entries(judged, ledger)
    for result in judged.results:
        cell, found = (result.case, result.runner), set[tuple[str, str]]()
        for finding in result.findings:
            if finding.change and not (finding.change == "error" and finding.was_known):
                found.add((finding.was_known or _REFUSED, CHANGES[finding.change]))
            elif finding.known in recorded and result.loose == "unrecorded":
                found.add((finding.known, "the record does not hold it"))
        if result.unproven:
            found.add((_UNJUDGED, "it is flaky" if result.flaky else f"it is {result.verdict}"))
        for key in found:
            cells[key].append(cell)
    return [Note(words, name, cells[name, words]) for name, words in sorted(cells)]


def _recorded_entries(judged: Judged, ledger: Ledger) -> set[str]:
    """The others were written since the last renewal, by somebody who has read their cells."""
    held = (result for result in judged.results if result.loose != "unrecorded")
    names = {f.known or f.was_known or "" for result in held for f in result.failures}
    for entry in ledger.entries:
        found = record_match.find(ledger, entry.example, entry.runner)
        is_its_record = found and found.record.is_built_in != (entry.id in ledger.own)
        if found and found.marks and is_its_record and entry.applies_to(found.versions):
            names.add(entry.id)
    return names - {""}


def lacking(
    judged: Judged, expected: Iterable[CellName], then: Mapping[str, str], now: Mapping[str, str]
) -> Iterator[tuple[Note, bool]]:
    """The runners of which cells are missing, and whether a package that they use has moved."""
    cells = defaultdict(list)
    for case, runner in expected:
        if (case, runner) not in judged.owners:
            cells[runner.partition("[")[0] + "[from=...]" * ("from=" in runner)].append(
                (case, runner)
            )
    for name, missing in sorted(cells.items()):
        runners = map(Runner.parse, {runner for _, runner in missing})
        moved = sorted({package for r in runners for package in moved_packages(r, then, now)})
        words = f"The runs lack {count(len(missing), 'cell')} of {name}"
        words += f", which uses the new {' and '.join(moved)}" if moved else ""
        yield Note(words, cells=missing[:1]), bool(moved)
