"""What the page, the Markdown summary and the JUnit file all say about some runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..judge.causes import Cause, group
from ..judge.ledger import Entry, Ledger
from ..judge.stored_runs import fixed_entries
from ..records.run_folder import Store
from ..records.verdicts import SILENT, Result

Key = tuple[str, str]


@dataclass(frozen=True)
class Tally:
    """One point of the trend."""

    started: str
    keras: str
    passed: int
    silent: int
    raising: int
    unjudged: int


@dataclass(frozen=True)
class RunOverview:
    stores: list[Store]  # Those of the latest night.
    results: list[Result]
    cases: dict[str, CaseInfo]
    entries: dict[str, Entry]
    compared: bool  # There is an earlier night.
    regressions: list[Cause]
    new: list[Cause]  # Not in the ledger, and no regression.
    known: list[Cause]
    mended: list[Cause]  # Failures of the night before, whose cells now pass.
    fixed: list[Entry]
    unjudged: list[Result]  # They passed the night before.
    missing: list[str]
    trend: list[Tally]

    def title(self, cause: Cause) -> str:
        _, finding = cause.example
        entry = self.entries.get(finding.known or "")
        return entry.title if entry else finding.detail

    @property
    def silent(self) -> list[Cause]:
        return [cause for cause in self.known if cause.example[1].verdict in SILENT]


def overview(stores: Sequence[Store], ledger: Ledger, history: Sequence[Tally] = ()) -> RunOverview:
    """Oldest first. Neighbours with no cell in common, such as two backends, are one night."""
    nights: list[tuple[list[Store], dict[Key, Result]]] = []
    for store in reversed(stores):
        cells = {(result.case, result.runner): result for result in store.read_results()}
        if not nights or not nights[-1][1].keys().isdisjoint(cells):
            nights.append(([], {}))
        nights[-1][0].insert(0, store)
        nights[-1][1].update(cells)
    (latest, now), (earlier, before) = nights[0], nights[1] if len(nights) > 1 else ([], {})
    results, cases = list(now.values()), _cases(latest)
    broke = {key for key, r in now.items() if r.verdict != "pass" and _passes(before, key)}
    healed = {key for key, result in before.items() if result.failed and _passes(now, key)}
    others = group(results, cases, lambda r, _: (r.case, r.runner) not in broke)
    applying = ledger.for_versions(latest[0].header.versions)
    tallies = [_tally(members[0], list(cells.values())) for members, cells in reversed(nights)]
    return RunOverview(
        stores=latest,
        results=results,
        cases=cases,
        entries={entry.id: entry for entry in ledger.entries},
        compared=bool(earlier),
        regressions=group(results, cases, lambda r, _: (r.case, r.runner) in broke),
        new=[cause for cause in others if not cause.example[1].known],
        known=[cause for cause in others if cause.example[1].known],
        mended=group(
            [*before.values()], _cases(earlier), lambda r, _: (r.case, r.runner) in healed
        ),
        fixed=fixed_entries(applying, results),
        unjudged=[now[key] for key in sorted(broke) if not now[key].failed],
        missing=[
            gap
            for store in latest
            if not store.header.complete
            for gap in store.header.missing or [f"{store.folder.name} was cut short"]
        ],
        trend=list(dict.fromkeys([*history, *tallies])),
    )


def _passes(results: dict[Key, Result], key: Key) -> bool:
    return key in results and results[key].verdict == "pass"


def _cases(stores: Sequence[Store]) -> dict[str, CaseInfo]:
    return {name: case for store in stores for name, case in store.cases().items()}


def _tally(store: Store, results: Sequence[Result]) -> Tally:
    counts = Counter(
        "silent" if r.verdict in SILENT else "raises" if r.failed else r.verdict for r in results
    )
    judged = [counts[kind] for kind in ("pass", "silent", "raises")]
    header = store.header
    passed, silent, raising = judged
    rest = len(results) - sum(judged)
    return Tally(header.started, header.versions["keras"], passed, silent, raising, rest)
