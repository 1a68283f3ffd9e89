"""A diff on a terminal. Like failures in a run, changes are shown once for each cause."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name
from ..judge.causes import Cause, group
from ..judge.diff import Diff
from ..records.run_folder import Store
from ..records.verdicts import Result
from .terminal import cause_text, count, printable, sizes_text


def print_changes(out: Console, diff: Diff, old: Store, new: Store) -> None:
    for package, (was, now) in diff.versions.items():
        out.print(printable(f"{package}  {was or 'not installed'} -> {now or 'not installed'}"))
    regressions = _causes(diff.new, new.cases(), [result for _, result in diff.regressions])
    for cause in regressions:
        out.print()
        out.print(cause_text(cause, "REGRESSION", ["--run", str(new.folder)]))
    out.print()
    unjudged = [result for _, result in diff.regressions if not result.failed]
    _print_groups(
        out, ((f"REGRESSION  pass -> {r.verdict}", r, r.findings[0].detail) for r in unjudged)
    )
    fixes = _causes(diff.old, old.cases(), [result for result, _ in diff.fixes])
    for cause in fixes:
        result, finding = cause.example
        line = f"FIXED  {finding.verdict}  {result.runner}  {result.case}"
        out.print(printable(f"{line}  [{count(len(cause.cells), 'cell')}]"), style="green")
    _print_groups(
        out,
        (
            (f"MOVED  {grid_name(r.case)}", r, f"{sizes_text(f.sizes)}: {f.detail}")
            for r, f in diff.moved
        ),
    )
    _print_groups(
        out,
        (
            (f"CHANGED  {a.verdict} -> {b.verdict}", b, b.findings[0].detail if b.findings else "")
            for a, b in diff.changed
        ),
    )
    for label, results in (("ADDED", diff.added), ("LOST", diff.lost)):
        _print_groups(out, ((f"{label}  {result.verdict}", result, "") for result in results))
    failing = len(diff.regressions) - len(unjudged)
    parts = [
        f"{count(len(regressions), 'regression')} in {count(failing, 'cell')}",
        f"{len(unjudged)} no longer judged",
        f"{len(fixes)} fixed in {count(len(diff.fixes), 'cell')}",
        f"{len(diff.changed)} changed kind",
        f"{len(diff.moved)} pass with other outputs",
        f"{len(diff.added)} added",
        f"{len(diff.lost)} lost",
    ]
    out.print(", ".join(parts), style="bold")


def _causes(
    results: Sequence[Result], cases: Mapping[str, CaseInfo], chosen: Sequence[Result]
) -> list[Cause]:
    cells = {(result.case, result.runner) for result in chosen}
    return group(results, cases, lambda result, _: (result.case, result.runner) in cells)


def _print_groups(out: Console, rows: Iterable[tuple[str, Result, str]]) -> None:
    groups = defaultdict(list)
    for label, result, detail in rows:
        groups[label].append((result, detail))
    for label, members in groups.items():
        result, detail = members[0]
        example = f"[{count(len(members), 'cell')}, such as {result.runner} {result.case}]"
        out.print(printable(f"{label}  {example}  {detail[:120]}".rstrip()))
