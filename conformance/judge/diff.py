"""What changed between two runs."""

from dataclasses import dataclass

from ..errors import UsageError
from ..paths import Role, reference_of, role_of
from ..records.run_folder import Store
from ..records.sentences import make_finding
from ..records.verdicts import Finding, Result
from .causes import symptom
from .compare import Reference

Pair = tuple[Result, Result]  # Old, new.


@dataclass(frozen=True)
class Diff:
    old: list[Result]
    new: list[Result]
    versions: dict[str, tuple[str | None, str | None]]
    regressions: list[Pair]  # It passed, and no longer does.
    fixes: list[Pair]
    changed: list[Pair]  # It did not pass and does not, but in another way.
    moved: list[tuple[Result, Finding]]  # It passes in both runs, with other outputs.
    added: list[Result]
    lost: list[Result]


def compare_runs(old: Store, new: Store) -> Diff:
    for store in (old, new):
        if not store.header.complete:
            raise UsageError(f"{store.folder} was cut short, and would hide changes. Run it again.")
    if old.header.seed != new.header.seed:
        raise UsageError(
            f"The runs have different seeds ({old.header.seed} and {new.header.seed}), so their"
            " outputs cannot be compared. Run both with the same --seed."
        )
    before, after = ({(r.case, r.runner): r for r in s.read_results()} for s in (old, new))
    pairs = [(before[cell], result) for cell, result in after.items() if cell in before]
    if not pairs:
        raise UsageError("The runs have no cell in common. Run both with the same selection.")
    was, now = old.header.versions, new.header.versions
    passing = [b for a, b in pairs if a.verdict == b.verdict == "pass"]
    return Diff(
        old=list(before.values()),
        new=list(after.values()),
        versions={p: (was.get(p), now.get(p)) for p in was | now if was.get(p) != now.get(p)},
        regressions=[(a, b) for a, b in pairs if a.verdict == "pass" != b.verdict],
        fixes=[(a, b) for a, b in pairs if a.failed and b.verdict == "pass"],
        changed=[(a, b) for a, b in pairs if _changed(a, b)],
        moved=_moved(old, new, passing),
        added=[result for cell, result in after.items() if cell not in before],
        lost=[result for cell, result in before.items() if cell not in after],
    )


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
