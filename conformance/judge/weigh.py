"""Whether a cell is worse or better on one Keras than on another."""

from dataclasses import replace
from typing import Literal

from ..cases.case_info import CaseInfo
from ..ledger.entries import Ledger
from ..ledger.fingerprint import departure, draws_alike
from ..ledger.record_match import is_by_vote, other_packages
from ..paths import Role, reference_of, role_of
from ..records.differences import WrongValues
from ..records.run_folder import Store
from ..records.verdicts import FAILURES, SILENT, WRONG_OUTPUTS, Finding, Result
from .stored_runs import StoredCase

# A `change` fails in another way that is neither worse nor better.
Weight = Literal["same", "regression", "fix", "change"]
_MARGIN = 1.1  # By so much an error must grow to be worse.


def weigh(
    old: Store, new: Store, case: CaseInfo, then: Result, now: Result
) -> tuple[Weight, Result]:
    """Also returns the new result. For a regression or a change it has only what is new."""
    if _was_hidden(old, new, then, now):
        return "same", now
    if "pass" in (then.verdict, now.verdict):
        if then.verdict == "pass" != now.verdict:
            return "regression", now
        return "fix" if then.failed else "same", now
    if not now.failed or then.flaky or "unsteady" in (then.loose, now.loose):
        return "same", now
    if then.verdict == "unavailable":  # The change brings what the case needs.
        unexplained = [each for each in now.failures if not _cause(each)]
        if wrong := [each for each in unexplained if each.verdict in SILENT]:
            return "regression", _only(now, wrong)
        return ("change", _only(now, unexplained)) if unexplained else ("same", now)
    departing = _departing(old, new, case, then, now)
    if worse := [each for each in departing if _is_worse(each, then)]:
        return "regression", _only(now, worse)
    if then.failed and _has_fewer_faults(then, now, departing):
        return "fix", now
    return ("change", _only(now, departing)) if departing else ("same", now)


def mended(then: Result, now: Result) -> list[str]:
    """The ledger's entries that explained the old cell, and have nothing to explain in the new."""
    return sorted({*map(_cause, then.failures)} - {*map(_cause, now.failures), ""})


def keeps_its_causes(then: Result, now: Result) -> bool:
    """Whether the ledger explains the new cell, and with no entry that the old one lacked."""
    return {*map(_cause, now.failures)} <= {*map(_cause, then.failures)} - {""}


def _was_hidden(old: Store, new: Store, then: Result, now: Result) -> bool:
    """Keras infers as before, and that is newly found false only where the model raised."""
    if not now.failed or role_of(now.runner) is not Role.INFERENCE:
        return False
    model = old.get(now.case, str(reference_of(now.backend)))
    a, b = (store.get(now.case, now.runner) for store in (old, new))
    if not (model and a and b) or b.failure or a.declared != b.declared:
        return False
    raised = [call.sizes for call in model.calls if call.failure]
    fresh = [each.sizes for each in now.failures if not _there(each, then)]
    is_alike = [call.inferred for call in a.calls] == [call.inferred for call in b.calls]
    return is_alike and bool(fresh) and all(sizes in raised for sizes in fresh)


def _cause(finding: Finding) -> str:
    return finding.known or finding.was_known or ""


def _only(result: Result, findings: list[Finding]) -> Result:
    return replace(result, verdict=findings[0].verdict, findings=findings)


def _departing(old: Store, new: Store, case: CaseInfo, then: Result, now: Result) -> list[Finding]:
    before = StoredCase(old, case, Ledger()).marks(then)
    marks = StoredCase(new, case, Ledger()).marks(now, lambda *_: ())
    lax = other_packages(old.header.versions, new.header.versions)
    findings = []
    for finding, mark in zip(now.findings, marks, strict=True):
        steady = draws_alike(case) or finding.verdict != "wrong_value" or not then.failed
        change = departure(mark, before, by_vote=is_by_vote(finding, now), lax=lax)
        if change and steady and finding.verdict in FAILURES:
            findings.append(replace(finding, change=change))
    return findings


def _there(finding: Finding, result: Result) -> list[Finding]:
    """The result's failures at the finding's sizes. One before any call is at all sizes."""
    return [
        f for f in result.failures if None in (f.sizes, finding.sizes) or f.sizes == finding.sizes
    ]


def _is_worse(finding: Finding, then: Result) -> bool:
    earlier = _there(finding, then)
    if not earlier or (finding.sizes is None and then.passes):
        return then.verdict != "unsupported" or (finding.verdict in SILENT and not _cause(finding))
    if finding.verdict not in SILENT:  # To raise is no worse than to be silently wrong.
        return all(each.verdict in SILENT and each.verdict not in WRONG_OUTPUTS for each in earlier)
    if same := [each for each in earlier if each.check == finding.check]:
        return all(_is_further_off(finding, each) for each in same)
    return not _is_uncovered(finding, then)


def _is_uncovered(finding: Finding, then: Result) -> bool:
    """An error, or a wrong shape, may have hidden a fault that the ledger knows."""
    hiding = (
        e for e in _there(finding, then) if e.verdict not in SILENT or e.verdict == "wrong_shape"
    )
    return bool(_cause(finding)) and any(_cause(each) != _cause(finding) for each in hiding)


def _is_further_off(finding: Finding, earlier: Finding) -> bool:
    now, then = finding.difference, earlier.difference
    if not (isinstance(now, WrongValues) and isinstance(then, WrongValues)):
        return (earlier.verdict, finding.verdict) == ("wrong_value", "wrong_shape")
    largest = [float("inf") if each.error is None else each.error for each in (now, then)]
    return now.wrong > then.wrong or largest[0] > _MARGIN * largest[1]


def _has_fewer_faults(then: Result, now: Result, departing: list[Finding]) -> bool:
    def is_smaller(finding: Finding) -> bool:
        same = [each for each in _there(finding, then) if each.check == finding.check]
        return any(_is_further_off(each, finding) for each in same)

    if not departing:
        return len(now.passes) > len(then.passes) or len(now.failures) < len(then.failures)
    return all(is_smaller(each) or _is_uncovered(each, then) for each in departing)
