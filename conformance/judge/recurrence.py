"""What a failure is worth once its cell has been run again in a fresh process."""

from dataclasses import replace

from ..cases.case_info import CaseInfo
from ..records.observation import CellName, Observation
from ..records.sentences import inconclusive
from ..records.verdicts import Result
from .causes import same_failure
from .compare import Reference
from .vote import borrowing_spread


def recurs(first: Result, again: Result) -> bool:
    """Whether a new failure of `first` is there again. A known one beside it does not count."""
    wanted = [finding for finding in first.failures if not finding.known] or first.failures
    return any(
        same_failure(finding, other) and finding.known == other.known
        for finding in wanted
        for other in again.failures
    )


def settle(
    first: Result, alone: Result, after: Result | None, earlier: tuple[CellName, ...]
) -> Result:
    """`alone` is the cell by itself, and `after` is the cell once the `earlier` ones have run."""
    # A second run that was not judged proves nothing.
    if recurs(first, alone) or alone.verdict in ("inconclusive", "unavailable"):
        return first
    if alone.is_new:
        return alone
    if after and recurs(first, after):
        return replace(first, needs=earlier)
    lost = next((finding for finding in first.failures if not finding.known), first.findings[0])
    findings = [inconclusive(f"flaky: {lost.verdict} ({lost.detail}) did not recur")]
    return replace(
        first, verdict="inconclusive", known=None, findings=findings, flaky=True, recorded=False
    )


def is_worse(first: Observation, again: Observation, case: CaseInfo) -> bool:
    """Whether the first observation of a cell raised or gave other outputs, and the second ran."""
    if again.failure or any(call.failure for call in again.calls):
        return False
    if first.failure or any(call.failure for call in first.calls):
        return True
    if case.random and not case.seeded:
        return False
    reference = Reference("", [call.outputs for call in again.calls], case.compute_dtype)
    return any(
        call.outputs and reference.rows[row] and reference.compare(row, call.outputs).differs
        for row, call in enumerate(first.calls)
    )


def with_spread_of(measured: Observation, seen: Observation) -> Observation:
    calls = [
        replace(call, outputs=borrowing_spread(lent.outputs, call.outputs), formula=lent.formula)
        for lent, call in zip(measured.calls, seen.calls, strict=False)
    ]
    return replace(seen, calls=calls)
