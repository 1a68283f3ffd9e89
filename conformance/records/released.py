"""Reads what earlier releases stored. A merged run may hold both forms, so it goes row by row."""

import re
from dataclasses import replace
from typing import Any

from .sentences import AGAINST
from .verdicts import Check, Finding, Result


def upgrade_case(stored: dict[str, Any]) -> dict[str, Any]:
    """A case had `op: true` where it now has a kind."""
    return stored | {"kind": "op"} if stored.get("op") else stored


def upgrade_result(result: Result) -> Result:
    """A finding had only its sentences. Its numbers cannot be recovered, but its check can."""
    if all(finding.check != "runs" or finding.stage for finding in result.findings):
        return result
    return replace(result, findings=list(map(_with_check, result.findings)))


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
