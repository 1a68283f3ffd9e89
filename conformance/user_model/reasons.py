"""The reason of an exporter's error, whole, and without the pieces of graph around it."""

import re

from ..records.verdicts import Finding

# These say where in the graph it happened, and leave the reason to the error that they wrap.
_WRAPPER = re.compile(r"Error when translating node|Failed serializing node")
_GRAPH = re.compile(r"\s*\[Caused by the value .*|<unknown>:0: error: loc\(.*\)\): ")
_OVERLAP, _LONGEST = 60, 1500


def whole_reason(finding: Finding) -> str:
    """A finding's own `detail` is cut short, since the ledger matches on it."""
    reason, error = finding.detail, finding.error
    if _WRAPPER.search(reason) and (inner := re.findall(r"^Caused by (\w+: .*)", error, re.M)):
        operator = re.search(r"target=torch\.ops\.(\w+\.\w+)", reason)
        return (f"{operator[1]}: " if operator else "") + inner[-1][:_LONGEST]
    if rest := error.partition(reason[-_OVERLAP:])[2]:
        line, *below = rest.splitlines()
        # A line that ends in a colon has not come to the point yet.
        following = next(filter(str.strip, below), "") if (reason + line).endswith(":") else ""
        reason = f"{reason}{line} {following.strip()}".strip()
    return _GRAPH.sub("", reason)[:_LONGEST]
