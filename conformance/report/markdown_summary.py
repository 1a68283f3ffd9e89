"""A run as Markdown, for a job summary."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..judge.causes import Cause
from ..records.verdicts import Result
from .markdown_escape import code, text
from .run_overview import RunOverview
from .scores import RULE
from .terminal import count, state

# Ten sections of this many rows, each row cut short, stay below GitHub's limit of 1 MiB.
_MOST_ROWS, _MOST_CHARACTERS = 100, 300
_COLUMNS = {
    "pass": "Pass",
    "copies": "Copy a wrong eager",
    "new": "New",
    "known": "Known",
    "": "Refused or not judged",
}


def summary(overview: RunOverview, heading: str = "Keras conformance") -> str:
    comparison = overview.comparison
    totals = f" {comparison.totals}." if comparison else ""
    blocks = [
        f"# {text(heading)}",
        f"**{text(overview.headline)}.**{totals}",
        text(overview.trend[-1].words),
    ]
    if overview.missing:
        blocks.append(f"**Incomplete:** {text('; '.join(overview.missing[:_MOST_ROWS]))}.")
    blocks += _causes(overview, "Regressions", overview.regressions)
    if moved := list(overview.moved.items())[:_MOST_ROWS]:
        rows = [[code(runner), _short(case), text(m.sentences)] for (case, runner), m in moved]
        blocks += ["## What moved", _table(["Runner", "Example", "What moved"], rows)]
    blocks += _cells("Required, and not judged", [(r.verdict, r) for r in overview.unproven])
    blocks += _causes(overview, "Not in the ledger", overview.new)
    if comparison:
        for title, changes in comparison.sections.items():
            blocks += _cells(title, [(each.label, r) for each in changes for r in each.cells])
        for title, fixes in comparison.fix_sections.items():
            blocks += _causes(overview, title, [fix.cause for fix in fixes])
    if overview.fixed:
        names = ", ".join(_short(entry.id) for entry in overview.fixed[:_MOST_ROWS])
        blocks.append(f"**Ledger entries that no longer fail:** {names}")
    if quotable := overview.scores.quotable:
        rows = [
            [code(name), score.percent, *map(str, (score.right, score.total, score.silent))]
            for name, score in quotable.items()
        ]
        blocks += [
            "## Conformance scores",
            text(f"For {overview.scores.basis}: {RULE}."),
            _table(["Backend or export", "Score", "Right", "Of", "Silently wrong"], rows),
        ]
    blocks += _causes(overview, "Known silent wrong results", overview.silent)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for result in overview.results:
        kind = "new" if result.is_new else "known" if result.failed else state(result)
        counts[result.runner.partition("[")[0]][kind if kind in _COLUMNS else ""] += 1
    rows = [[code(name), *(str(row[k]) for k in _COLUMNS)] for name, row in sorted(counts.items())]
    blocks += ["## Cells by runner", _table(["Runner", *_COLUMNS.values()], rows)]
    return "\n\n".join(blocks) + "\n"


def _causes(overview: RunOverview, heading: str, causes: Sequence[Cause]) -> list[str]:
    rows = [
        [
            finding.verdict,
            code(result.runner),
            _short(result.case),
            str(len(cause.cells)),
            text(overview.title(cause)[:_MOST_CHARACTERS]),
        ]
        for cause in causes[:_MOST_ROWS]
        for result, finding in [cause.example]
    ]
    more = [f"The page has {len(causes) - len(rows)} more."] * (len(causes) > len(rows))
    table = _table(["Verdict", "Runner", "Example", "Cells", "What"], rows)
    return [f"## {heading} ({count(len(causes), 'cause')})", table, *more] if causes else []


def _cells(heading: str, cells: Sequence[tuple[str, Result]]) -> list[str]:
    rows = [[_short(label), code(r.runner), _short(r.case)] for label, r in cells[:_MOST_ROWS]]
    more = [f"The page has {len(cells) - len(rows)} more."] * (len(cells) > len(rows))
    table = _table(["What", "Runner", "Case"], rows)
    return [f"## {heading} ({count(len(cells), 'cell')})", table, *more] if cells else []


def _short(name: str) -> str:
    """In a table, a bar ends the cell even within code."""
    return code(name[:_MOST_CHARACTERS]).replace("|", "\\|")


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
