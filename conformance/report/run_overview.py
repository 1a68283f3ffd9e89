"""What the page, the Markdown summary and the JUnit file all say about some runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..judge.causes import Cause, group
from ..judge.diff import Diff, compare_runs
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
    diffs: list[Diff]  # From the runs of that night to those of the latest.
    regressed: list[Result]  # Worse than the night before, or wrong in another way.
    regressions: list[Cause]  # The causes of those that fail.
    new: list[Cause]  # Not in the ledger, and no regression.
    known: list[Cause]
    mended: list[Cause]  # Failures of the night before, whose cells now pass.
    fixed: list[Entry]
    first_failures: list[Result]  # Not in the ledger, and they did not fail the night before.
    lost: list[Result]  # Cells of the night before that a complete night no longer has.
    unproven: list[Result]  # Not judged, in a run that was made with `--require`.
    missing: list[str]
    trend: list[Tally]

    def title(self, cause: Cause) -> str:
        _, finding = cause.example
        entry = self.entries.get(finding.known or "")
        return entry.title if entry else finding.detail

    @property
    def unjudged(self) -> list[Result]:
        """The regressions that are no failures, and so have no cause."""
        return [result for result in self.regressed if not result.failed]

    @property
    def silent(self) -> list[Cause]:
        return [cause for cause in self.known if cause.example[1].verdict in SILENT]


def overview(stores: Sequence[Store], ledger: Ledger, history: Sequence[Tally] = ()) -> RunOverview:
    """Oldest first. Neighbours with no cell in common, such as two backends, are one night."""
    nights: list[list[Store]] = []
    taken: set[Key] = set()
    for store in reversed(stores):
        if not nights or not taken.isdisjoint(store.cells()):
            nights.insert(0, [])
            taken.clear()
        nights[0].insert(0, store)
        taken.update(store.cells())
    return overview_of_nights(nights, ledger, history)


def overview_of_nights(
    oldest_first: Sequence[list[Store]], ledger: Ledger, history: Sequence[Tally] = ()
) -> RunOverview:
    nights = [(members, _results(members)) for members in reversed(oldest_first)]
    (latest, now), (earlier, before) = nights[0], nights[1] if len(nights) > 1 else ([], {})
    results, cases = list(now.values()), _cases(latest)
    diffs = [compare_runs(old, new) for old in earlier for new in latest if _can_diff(old, new)]
    # Between runs that have no diff, a pass that ends is still a regression.
    broke = {key: r for key, r in now.items() if r.verdict != "pass" and _passes(before, key)}
    # A diff's result says what changed, and may fail a cell that its own run passed.
    broke |= {(new.case, new.runner): new for diff in diffs for _, new in diff.regressions}
    failed = {key for key, result in before.items() if result.failed}
    required = {key for s in latest if "require" in s.header.switches for key in s.cells()}
    missing = [
        gap
        for store in latest
        if not store.header.complete
        for gap in store.header.missing or [f"{store.folder.name} was cut short"]
    ]
    healed = {key for key in failed if _passes(now, key)}
    others = group(results, cases, lambda r, _: (r.case, r.runner) not in broke)
    applying = ledger.for_versions(latest[0].header.versions)
    tallies = [_tally(members[0], list(cells.values())) for members, cells in reversed(nights)]
    return RunOverview(
        stores=latest,
        results=results,
        cases=cases,
        entries={entry.id: entry for entry in ledger.entries},
        compared=bool(earlier),
        diffs=diffs,
        regressed=[broke[key] for key in sorted(broke)],
        regressions=group(
            [*(now | broke).values()], cases, lambda r, _: (r.case, r.runner) in broke
        ),
        new=[cause for cause in others if not cause.example[1].known],
        known=[cause for cause in others if cause.example[1].known],
        mended=group(
            [*before.values()], _cases(earlier), lambda r, _: (r.case, r.runner) in healed
        ),
        fixed=fixed_entries(applying, results),
        first_failures=[r for key, r in now.items() if r.is_new and key not in failed],
        lost=[] if missing else [result for key, result in before.items() if key not in now],
        unproven=[result for key, result in now.items() if result.unproven and key in required],
        missing=missing,
        trend=list(dict.fromkeys([*history, *tallies])),
    )


def _results(stores: Sequence[Store]) -> dict[Key, Result]:
    return {(r.case, r.runner): r for store in stores for r in store.read_results()}


def _can_diff(old: Store, new: Store) -> bool:
    """A report also shows runs that `diff` refuses, such as one that was cut short."""
    alike = old.header.complete and new.header.complete and old.header.seed == new.header.seed
    return alike and not set(old.cells()).isdisjoint(new.cells())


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
