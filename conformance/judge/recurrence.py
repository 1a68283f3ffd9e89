"""What a failure is worth once its cell has been run again in a fresh process."""

from dataclasses import replace

from ..records.observation import CellName
from ..records.sentences import inconclusive
from ..records.verdicts import Result
from .causes import same_failure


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
