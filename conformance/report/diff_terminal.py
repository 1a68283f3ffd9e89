"""A diff on a terminal. Like failures in a run, changes are shown once for each cause."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from .comparison import Change, Comparison
from .terminal import cause_text, count, printable


def print_changes(out: Console, found: Comparison, new_run: Path) -> None:
    for package, (was, now) in found.diff.versions.items():
        out.print(printable(f"{package}  {was or 'not installed'} -> {now or 'not installed'}"))
    for cause in found.regressions:
        out.print()
        out.print(cause_text(cause, "REGRESSION", ["--run", str(new_run)]))
    out.print()
    _print_each(out, "REGRESSION", found.unjudged)
    for fix in found.fixes:
        result, finding = fix.cause.example
        line = f"{'PARTLY ' * bool(fix.left)}FIXED  {finding.verdict}  {result.runner}"
        out.print(printable(f"{line}  {result.case}  [{fix.extent}]"), style="green")
    _print_each(out, "MOVED", found.moved)
    _print_each(out, "CHANGED", found.changed)
    _print_each(out, "ADDED", found.added)
    _print_each(out, "LOST", found.lost)
    out.print(found.totals, style="bold")


def _print_each(out: Console, word: str, changes: Iterable[Change]) -> None:
    for change in changes:
        first = change.cells[0]
        example = f"[{count(len(change.cells), 'cell')}, such as {first.runner} {first.case}]"
        out.print(printable(f"{word}  {change.label}  {example}  {change.detail}".rstrip()))
