"""What a cell's verdict means to somebody who wants to use the layer."""

from typing import Literal, get_args

from ..records.differences import Undeclared, WrongShape
from ..records.verdicts import SILENT, Finding, Result

Outcome = Literal["wrong", "raises", "copies", "undeclared", "refused", "pass", "unjudged"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)  # The first that a group has stands for it.
MISLEADING: tuple[Outcome, ...] = ("wrong", "copies")  # Nothing raises, and the result is wrong.
WORDS: dict[Outcome, str] = {
    "wrong": "silently wrong",
    "raises": "raises",
    "copies": "copies a wrong eager",
    "undeclared": "lacks a declaration",
    "refused": "refused",
    "pass": "passes",
    "unjudged": "not judged",
}


def of_finding(finding: Finding) -> Outcome:
    if _is_missing_declaration(finding):
        return "undeclared"
    if finding.verdict in ("inconclusive", "unavailable"):
        return "unjudged"
    if finding.verdict == "unsupported":
        return "refused"
    return "wrong" if finding.verdict in SILENT else "raises"


def of_result(result: Result) -> Outcome:
    found = {of_finding(finding) for finding in result.findings}
    if result.copies:
        found.add("copies")
    return min(found, key=OUTCOMES.index, default="pass")


def _is_missing_declaration(finding: Finding) -> bool:
    match finding.difference:
        case Undeclared() | WrongShape(expected=None):
            return True
    return False
