"""Reads what earlier releases stored. A merged run may hold both forms, so it goes row by row."""

import re
from dataclasses import replace
from typing import Any

from .differences import Undeclared
from .observation import Call, Observation
from .sentences import AGAINST
from .verdicts import Check, Finding, Result

# The audit of an ONNX file once listed these among its false claims.
_GAP = re.compile(r"an output of \w+ has no (rank|dtype|type)")


def upgrade_case(stored: dict[str, Any]) -> dict[str, Any]:
    """A case had `op: true` where it now has a kind."""
    return stored | {"kind": "op"} if stored.get("op") else stored


def upgrade_result(result: Result) -> Result:
    """A finding had only its sentences. Its numbers cannot be recovered, but its check can."""
    findings = [_with_gap(_with_check(finding)) for finding in result.findings]
    return result if findings == result.findings else replace(result, findings=findings)


def upgrade_observation(seen: Observation) -> Observation:
    if not any(call.extras and call.extras.false_claims for call in seen.calls):
        return seen
    return replace(seen, calls=list(map(_with_gaps_apart, seen.calls)))


def _with_gaps_apart(call: Call) -> Call:
    if not (call.extras and (gaps := list(filter(_GAP.fullmatch, call.extras.false_claims)))):
        return call
    false = [claim for claim in call.extras.false_claims if claim not in gaps]
    return replace(call, extras=replace(call.extras, false_claims=false, undeclared=gaps))


def _with_gap(finding: Finding) -> Finding:
    if finding.check == "graph" and not finding.difference and _GAP.fullmatch(finding.detail):
        return replace(finding, difference=Undeclared(finding.detail))
    return finding


def _with_check(finding: Finding) -> Finding:
    if finding.check != "runs" or finding.stage:
        return finding
    if not finding.against:
        return replace(finding, check="evidence")
    for check, form in AGAINST.items():
        if found := re.fullmatch(re.escape(form).replace(r"\{\}", "(.+)"), finding.against):
            return replace(finding, check=check, references=found.groups())
    by_verdict: dict[str, Check] = {"wrong_dtype": "dtype", "wrong_inference": "inference"}
    references = tuple(finding.against.split(" and "))
    return replace(finding, check=by_verdict.get(finding.verdict, "outputs"), references=references)
