"""`check.html`: one model's matrix, blame, and error by size and by row."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..paths import reference_of
from ..records.rows import PERCENTILES
from ..records.run_folder import Store
from ..records.spread import change
from ..report.terminal import sizes_text
from .report import CheckReport, RunnerResult

_STYLE = """
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { max-width: 70rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
pre { white-space: pre-wrap }
div { overflow-x: auto }
table { border-collapse: collapse; overflow-wrap: normal }
th, td { border: 1px solid #8886; padding: .3rem .6rem; text-align: left }
.fails { background: #e0303044; font-weight: bold }
"""
Cell = tuple[str, bool]  # Its text, and whether it is a failure.


def write_page(file: Path, report: CheckReport, store: Store) -> None:
    name, text = html.escape(report.name), repr(report)
    tried = [row for row in report.rows if row.state != "unavailable"]
    by_size = (
        (sizes_text(sizes), [_error_at(store, row, sizes) for row in tried])
        for sizes in report.profile.sizes
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{name}</title><style>{_STYLE}</style><h1>{name}</h1>",
        f"<p>{html.escape(text.splitlines()[-1])}</p>",
        _table(["Verdict", "Safe", "Blame"], map(_verdict, report.rows)),
        "<h2>Error by size</h2><p>The largest, as a share of the outputs' scale.</p>",
        _table([row.result.runner for row in tried], by_size),
        _by_row(report.rows),
        "<h2>The whole report</h2>",
        f"<pre>{html.escape(text)}</pre>",
    ]
    file.write_text("\n".join(parts), encoding="utf-8", errors="replace")


def _verdict(row: RunnerResult) -> tuple[str, list[Cell]]:
    safe, blame = "yes" if row.safe else "no", ", ".join(row.result.blame)
    return row.result.runner, [(row.state, row.result.failed), (safe, False), (blame, False)]


def _error_at(store: Store, row: RunnerResult, sizes: dict[str, int]) -> Cell:
    result = row.result
    failures = [f for f in result.failures if f.sizes == sizes or (f.sizes is None and f.has_repro)]
    runners = (str(reference_of(result.backend)), result.runner)
    calls = [(seen := store.get(result.case, r)) and seen.call_at(sizes) for r in runners]
    expected, actual = (call.outputs if call else None for call in calls)
    words: list[str] = [failure.verdict for failure in failures[:1]]
    if expected and actual and runners[0] != result.runner and words in ([], ["wrong_value"]):
        words.append(f"{max(map(change, expected, actual)):.2g}")
    return " ".join(words), bool(failures)


def _by_row(results: Sequence[RunnerResult]) -> str:
    def cells(row: RunnerResult) -> list[Cell]:
        assert row.rows
        shares = (row.rows.agreement, row.rows.accuracy, row.rows.reference_accuracy)
        texts = [
            *(f"{error:.2g}" for error in row.rows.errors.values()),
            ", ".join(map(str, row.rows.worst)),
            *("" if share is None else f"{share:.1%}" for share in shares),
        ]
        fails = any(finding.check == "rows" for finding in row.result.failures)
        return [(text, fails) for text in texts]

    rows = [(row.result.runner, cells(row)) for row in results if row.rows]
    heads = [*(f"{each}%" for each in PERCENTILES), "Worst rows", "Top-1 agreement"]
    heads += ["Accuracy", "Reference's accuracy"]
    return f"<h2>Error by row, in percentiles</h2>{_table(heads, rows)}" if rows else ""


def _table(heads: Sequence[str], rows: Iterable[tuple[str, list[Cell]]]) -> str:
    lines = ["".join(f"<th>{html.escape(head)}</th>" for head in ("", *heads))]
    for name, cells in rows:
        marked = (("<td class=fails>" if fails else "<td>") + html.escape(t) for t, fails in cells)
        lines.append(f"<th>{html.escape(name)}</th>{''.join(marked)}")
    return f"<div><table><tr>{'<tr>'.join(lines)}</table></div>"
