"""`check.html`: what to ship, what to do about the rest, and the error by size and by row."""

import html
import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..paths import Role, all_paths, reference_of, role_of
from ..records.observation import Output
from ..records.rows import PERCENTILES
from ..records.run_folder import Store
from ..records.spread import change, distance
from ..report.terminal import sizes_text
from .report import CheckReport, RunnerResult, inferred

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 70rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem } p { margin: .4rem 0 }
pre { margin: .2rem 0; padding: .5rem; white-space: pre-wrap; background: #8882; font-size: 13px }
dl { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .2rem 1rem; margin: 0 }
dt { opacity: .7; white-space: nowrap } dd { margin: 0; white-space: pre-wrap }
div { overflow-x: auto }
table { border-collapse: collapse; overflow-wrap: normal }
th, td { border: 1px solid #8886; padding: .3rem .6rem; text-align: left }
.fails { background: #e0303044; font-weight: bold }
"""
_UNITS = (
    "The largest difference from the model's own outputs, and in brackets that difference as a"
    " share of their scale. An error or a tolerance in the text above is absolute, and is that of"
    " the value that exceeds its tolerance most."
)
Cell = tuple[str, bool]  # Its text, and whether it is a failure.


def write_page(file: Path, report: CheckReport, store: Store) -> None:
    name, (*advice, last) = html.escape(report.name), report.advice()
    tried = [row for row in report.rows if row.state != "unavailable"]
    # A reference that passes has nothing to differ from.
    compared = [r for r in tried if r.result.failed or role_of(r.result.runner) != Role.REFERENCE]
    by_size = (
        (sizes_text(sizes), [_error_at(store, row, sizes) for row in compared])
        for sizes in report.profile.sizes
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{name}</title><style>{_STYLE}</style><h1>{name}</h1>",
        f"<p><b>{html.escape(last)}</b> {html.escape(_exports_tried(tried))}</p>",
        *_paragraphs(advice),
        _table(["Verdict", "Safe"], map(_verdict, report.rows)),
        *(_section(report, row) for row in tried if row.state != "pass"),
        f"<h2>Error by size</h2><p>{_UNITS}</p>",
        _table([row.result.runner for row in compared], by_size),
        _by_row(report.rows),
        "<h2>The model</h2>",
        *_paragraphs(inferred(report.name, report.profile)[1:]),
        f"<details><summary>The report as text</summary>{_pre(repr(report))}</details>",
    ]
    file.write_text("\n".join(parts), encoding="utf-8", errors="replace")


def _exports_tried(tried: Sequence[RunnerResult]) -> str:
    exports = [row.result for row in tried if row.is_export]
    others = [
        name
        for name, path in all_paths().items()
        if path.shipped and not path.is_keras and all(each.path != name for each in exports)
        if any(path.cost(row.result.backend) for row in tried)
    ]
    said = f"Exports tried: {', '.join(each.runner for each in exports) or 'none'}."
    return f"{said} Not tried: {', '.join(others)}." if others else said


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Indented lines hold code or columns, so they keep their form."""
    for is_indented, block in itertools.groupby(lines, lambda line: line.startswith(" ")):
        if is_indented:
            yield _pre(textwrap.dedent("\n".join(block)))
        else:
            yield from (f"<p>{html.escape(line)}</p>" for line in block)


def _section(report: CheckReport, row: RunnerResult) -> str:
    """After the first line of `instead` comes what to type."""
    accepted = f", accepted as {row.result.known}" if row.result.known else ""
    items = [
        f"<dt></dt><dd>{_pre(text)}</dd>"
        if label == "instead" and text in row.instead[1:]
        else f"<dt>{label}</dt><dd>{_pre(text) if label == 'next' else html.escape(text)}</dd>"
        for label, text in report.facts(row)
    ]
    title = html.escape(f"{row.result.runner}: {row.state}{accepted}")
    return f"<section><h2>{title}</h2><dl>{''.join(items)}</dl></section>"


def _pre(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def _verdict(row: RunnerResult) -> tuple[str, list[Cell]]:
    return row.result.runner, [(row.state, row.result.failed), ("yes" if row.safe else "no", False)]


def _error_at(store: Store, row: RunnerResult, sizes: dict[str, int]) -> Cell:
    result = row.result
    failures = [f for f in result.failures if f.sizes == sizes or (f.sizes is None and f.has_repro)]
    runners = (str(reference_of(result.backend)), result.runner)
    calls = [(seen := store.get(result.case, r)) and seen.call_at(sizes) for r in runners]
    expected, actual = (call.outputs if call else None for call in calls)
    words: list[str] = [failure.verdict for failure in failures[:1]]
    if expected and actual and runners[0] != result.runner and words in ([], ["wrong_value"]):
        largest, share = (max(map(measure, expected, actual)) for measure in (_largest, change))
        words.append(f"{largest:.2g} ({share:.2g})")
    return " ".join(words), bool(failures)


def _largest(expected: Output, actual: Output) -> float:
    if expected.values.shape != actual.values.shape:
        return float("inf")
    return float(distance(expected.values, actual.values).max(initial=0))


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
    lead = "<h2>Error by row</h2><p>Percentiles, as shares of the outputs' scale.</p>"
    return lead + _table(heads, rows) if rows else ""


def _table(heads: Sequence[str], rows: Iterable[tuple[str, list[Cell]]]) -> str:
    lines = ["".join(f"<th>{html.escape(head)}</th>" for head in ("", *heads))]
    for name, cells in rows:
        marked = (("<td class=fails>" if fails else "<td>") + html.escape(t) for t, fails in cells)
        lines.append(f"<th>{html.escape(name)}</th>{''.join(marked)}")
    return f"<div><table><tr>{'<tr>'.join(lines)}</table></div>"
