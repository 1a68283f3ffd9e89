"""What changed between two runs."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..paths import Role, reference_of, role_of
from ..records.observation import CellName
from ..records.run_folder import Store
from ..records.sentences import make_finding
from ..records.verdicts import Finding, Result
from .causes import symptom
from .compare import Reference
from .weigh import weigh

Pair = tuple[Result, Result]  # Old, new.


@dataclass(frozen=True)
class Runs:
    """One side of a comparison. Where two runs hold a cell, the first one's stands."""

    stores: Sequence[Store]
    results: dict[CellName, Result]
    owners: dict[CellName, Store]
    cases: dict[str, CaseInfo]

    @classmethod
    def of(
        cls, stores: Sequence[Store], read: Callable[[Store], list[Result]] = Store.read_results
    ) -> "Runs":
        runs = cls(stores, {}, {}, {})
        for store in stores:
            for result in read(store):
                runs.results.setdefault((result.case, result.runner), result)
                runs.owners.setdefault((result.case, result.runner), store)
            runs.cases.update(store.cases() | runs.cases)
        return runs

    @property
    def versions(self) -> dict[str, str]:
        return {n: v for store in reversed(self.stores) for n, v in store.header.versions.items()}


@dataclass(frozen=True)
class Diff:
    old: Runs
    new: Runs
    versions: dict[str, tuple[str | None, str | None]]
    regressions: list[Pair]  # It passed and no longer does, or it fails in a new way.
    fixes: list[Pair]
    changed: list[Pair]  # It did not pass and does not, but fails less or is no longer judged.
    moved: list[tuple[Result, Finding]]  # It passes in both runs, with other outputs.
    added: list[Result]
    lost: list[Result]


def compare_runs(old: Store, new: Store) -> Diff:
    """Refuses runs between which no regression would prove nothing."""
    for store in (old, new):
        if not store.header.complete:
            raise UsageError(f"{store.folder} was cut short, and would hide changes. Run it again.")
    diff = compare(Runs.of([old]), Runs.of([new]))
    if diff.old.results.keys().isdisjoint(diff.new.results):
        raise UsageError("The runs have no cell in common. Run both with the same selection.")
    return diff


def compare(old: Runs, new: Runs) -> Diff:
    seeds = dict.fromkeys(store.header.seed for store in (*old.stores, *new.stores))
    if len(seeds) > 1:
        raise UsageError(
            f"The runs have different seeds ({' and '.join(map(str, seeds))}), so their"
            " outputs cannot be compared. Run both with the same --seed."
        )
    before, after = old.results, new.results
    pairs = {cell: (before[cell], after[cell]) for cell in after if cell in before}
    by_stores: dict[tuple[Store, Store], list[Pair]] = defaultdict(list)
    for cell, pair in pairs.items():
        by_stores[old.owners[cell], new.owners[cell]].append(pair)
    worse: dict[CellName, Result] = {}
    moved = []
    for stores, every in by_stores.items():
        shared = _not_identical(*stores, every)
        worse |= _regressions(*stores, shared)
        moved += _moved(*stores, [b for a, b in shared if a.verdict == b.verdict == "pass"])
    # It passes only by copying a wrong reference, and that is now wrong in another way.
    for result, finding in (each for each in moved if each[0].copies):
        findings = [replace(finding, change="values")]
        worse[result.case, result.runner] = replace(
            result, verdict=finding.verdict, findings=findings
        )
    others = [pair for cell, pair in pairs.items() if cell not in worse]
    was, now = old.versions, new.versions
    return Diff(
        old=old,
        new=new,
        versions={p: (was.get(p), now.get(p)) for p in was | now if was.get(p) != now.get(p)},
        regressions=[(before[cell], worse[cell]) for cell in pairs if cell in worse],
        fixes=[(a, b) for a, b in others if a.failed and b.verdict == "pass"],
        changed=[pair for pair in others if _changed(*pair)],
        moved=[(result, finding) for result, finding in moved if not result.copies],
        added=[result for cell, result in after.items() if cell not in before],
        lost=[result for cell, result in before.items() if cell not in after],
    )


def _regressions(old: Store, new: Store, pairs: Sequence[Pair]) -> dict[CellName, Result]:
    cases, earlier, worse = new.cases(), old.cases(), {}
    for then, now in pairs:
        case = cases[now.case]
        # Outputs at other sizes cannot be compared, but a pass can.
        comparable = earlier[case.id].sizes == case.sizes or then.verdict == "pass"
        if comparable and then.verdict != "unavailable":
            weight, found = weigh(old, new, case, then, now)
            if weight in ("regression", "change"):
                worse[now.case, now.runner] = found
    return worse


def _not_identical(old: Store, new: Store, pairs: Sequence[Pair]) -> list[Pair]:
    """Most cells give the very same bytes in both runs, and then no array needs to be read."""
    is_same = functools.cache(lambda *cell: old.as_stored(*cell) == new.as_stored(*cell))
    return [
        (then, now)
        for then, now in pairs
        if (then.verdict, then.findings) != (now.verdict, now.findings)
        or not is_same(now.case, str(reference_of(now.backend)))
        or (now.findings and not is_same(now.case, now.runner))
    ]


def _changed(old: Result, new: Result) -> bool:
    if old.verdict == "pass" or (old.failed and new.verdict == "pass"):
        return False
    was, now = (set(map(symptom, result.failures)) for result in (old, new))
    return old.verdict != new.verdict or was != now


def _moved(old: Store, new: Store, passing: list[Result]) -> list[tuple[Result, Finding]]:
    """Other paths were held to eager within each run, so eager's outputs speak for them."""
    cases, moved, done = new.cases(), [], set()
    for result in sorted(passing, key=lambda result: role_of(result.runner) is not Role.REFERENCE):
        case, eager = cases[result.case], str(reference_of(result.backend))
        if case.random or (case.id, eager) in done:
            continue
        done.add((case.id, eager))
        then, now = old.get(case.id, eager), new.get(case.id, eager)
        if then is None or now is None:
            continue
        rows = [(call := then.call_at(each.sizes)) and call.outputs for each in now.calls]
        reference = Reference("the old run", [row or None for row in rows], case.compute_dtype)
        for row, call in enumerate(now.calls):
            if (
                rows[row]
                and call.outputs
                and (found := reference.compare(row, call.outputs)).differs
            ):
                moved.append(
                    (result, make_finding("outputs", found, call.sizes, (reference.name,)))
                )
                break
    return moved
