"""Which op inside a custom layer is to blame, from what the suite knows of ops in exports."""

from collections.abc import Iterator, Mapping, Sequence

from ...cases.ids import grid_name, matches
from ...ledger import missing
from ...ledger.entries import Ledger, mentions
from ...records.verdicts import Finding
from .known_cause import titled

_FAMILIES = ("ops", "sized")  # Their grids are named after an op.


def known_ops(ledger: Ledger, ops: Mapping[str, str], runner: str, finding: Finding) -> list[str]:
    """`ops` has the line at which each is called. Only an error's text makes a match certain."""
    verb = "fails here" if finding.error else "can be wrong here"
    return [
        f"ops.{op} at {line} {verb}: {reason}"
        for op, line in ops.items()
        if (reason := next(_reasons(ledger, op, runner.partition("[")[0], finding), None))
    ]


def _reasons(ledger: Ledger, op: str, runner: str, finding: Finding) -> Iterator[str | None]:
    def is_about(cases: Sequence[str]) -> bool:
        return any(grid_name(case) == f"{family}/{op}" for case in cases for family in _FAMILIES)

    for each in missing.built_in():
        is_lacking = mentions(each.error, finding.error) and is_about(each.cases)
        if is_lacking and any(matches(pattern, runner) for pattern in each.runners):
            yield each.documented
    for entry in ledger.entries:
        if any(is_about(c.cases) and c.has_symptom(runner, finding) for c in entry.covers):
            yield titled(entry)
