"""What the page, the Markdown summary and the JUnit file all say about some runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..errors import UsageError
from ..judge.causes import Cause, group
from ..judge.diff import Runs, compare
from ..judge.stored_runs import fixed_entries
from ..ledger.entries import Entry, Ledger
from ..ledger.priority import ranks
from ..records.observation import CellName
from ..records.provenance import difference
from ..records.run_folder import Store
from ..records.verdicts import Result
from . import outcomes
from .comparison import Comparison, describe
from .night_moved import Moved
from .scores import Scores, scores
from .trend import Tally, tally


@dataclass(frozen=True)
class RunOverview:
    runs: Runs  # Those of the latest night.
    entries: dict[str, Entry]  # By id, and by each former id.
    priorities: dict[str, int]  # By id. The first is 1.
    comparison: Comparison | None  # With the night before, if there is one.
    new: list[Cause]  # Not in the ledger, and no regression.
    known: list[Cause]  # In the ledger, and no regression.
    fixed: list[Entry]
    first_failures: list[Result]  # Not in the ledger, and they did not fail the night before.
    unproven: list[Result]  # Not judged, in a run that was made with `--require`.
    missing: list[str]
    trend: list[Tally]
    scores: Scores
    moved: dict[CellName, Moved] = field(default_factory=dict)  # By a red cause's example.

    def title(self, cause: Cause) -> str:
        _, finding = cause.example
        entry = self.entries.get(finding.known or "")
        return entry.title if entry else finding.detail

    @property
    def results(self) -> list[Result]:
        return list(self.runs.results.values())

    @property
    def headline(self) -> str:
        if self.comparison:
            return self.comparison.headline
        return "There is no earlier run, so nothing can be called a regression"

    @property
    def regressions(self) -> list[Cause]:
        return self.comparison.regressions if self.comparison else []

    @property
    def regressed(self) -> list[Result]:
        return self.comparison.regressed if self.comparison else []

    @property
    def silent(self) -> list[Cause]:
        return [cause for cause in self.known if outcomes.of_finding(cause.example[1]) == "wrong"]


def overview(
    stores: Sequence[Store],
    ledger: Ledger,
    read: Callable[[Store], list[Result]] = Store.read_results,
) -> RunOverview:
    """Oldest first. Neighbours with no cell in common, such as two backends, are one night."""
    nights: list[list[Store]] = []
    taken: set[CellName] = set()
    for store in reversed(stores):
        if not nights or not taken.isdisjoint(store.cells()):
            nights.insert(0, [])
            taken.clear()
        if nights[0]:
            _check_one_night(store, nights[0][0])
        nights[0].insert(0, store)
        taken.update(store.cells())
    history, before = [], None
    for members in nights[:-1]:
        before = Runs.of(members, read)
        history.append(tally(before))
    return overview_of_night(Runs.of(nights[-1], read), before, ledger, history)


def overview_of_night(
    now: Runs, before: Runs | None, ledger: Ledger, history: Sequence[Tally] = ()
) -> RunOverview:
    comparison = describe(compare(before, now)) if before else None
    regressed = {(r.case, r.runner) for r in comparison.regressed} if comparison else set()
    failed = {cell for cell, result in before.results.items() if result.failed} if before else set()
    results = list(now.results.values())
    others = group(results, now.cases, lambda r, _: (r.case, r.runner) not in regressed)
    return RunOverview(
        runs=now,
        entries={name: e for e in ledger.entries for name in e.formerly}
        | {entry.id: entry for entry in ledger.entries},
        priorities=ranks(ledger.entries),
        comparison=comparison,
        new=[cause for cause in others if not cause.example[1].known],
        known=[cause for cause in others if cause.example[1].known],
        fixed=fixed_entries(ledger.for_versions(now.versions), results),
        first_failures=[r for cell, r in now.results.items() if r.is_new and cell not in failed],
        unproven=[
            result
            for cell, result in now.results.items()
            if result.unproven and "require" in now.owners[cell].header.switches
        ],
        missing=[
            gap
            for store in now.stores
            if not store.header.complete
            for gap in store.header.missing or [f"{store.folder.name} was cut short"]
        ],
        trend=list(dict.fromkeys([*history, tally(now)])),
        scores=scores(results, now.cases, [store.header for store in now.stores]),
    )


def _check_one_night(first: Store, second: Store) -> None:
    one, other = (f"Keras {s.header.keras_name}, seed {s.header.seed}" for s in (first, second))
    # Two machines may have one checkout in different folders.
    is_twin = first.header.code and difference(first.header, second.header, ["keras"]) is None
    if one != other and not is_twin:
        raise UsageError(
            f"{first.folder} and {second.folder} have no cell in common, so they cannot be"
            f" compared, and they do not belong together: one is of {one}, and the other of"
            f" {other}. Report each by itself."
        )
