"""A diff by cause and in words. `diff`, the summary and the page all show this one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..cases.ids import grid_name
from ..judge.causes import Cause, group
from ..judge.diff import Diff, Runs
from ..records.observation import CellName
from ..records.verdicts import Result
from .terminal import count, sizes_text


@dataclass(frozen=True)
class Change:
    """Cells that changed in one way."""

    label: str
    cells: list[Result]
    detail: str  # Of the first cell.


@dataclass(frozen=True)
class Fix:
    cause: Cause  # As it was in the old run, in the cells that pass now.
    left: int  # How many of its cells do not pass, or were not run again.

    @property
    def extent(self) -> str:
        fixed = len(self.cause.cells)
        return f"{fixed} of {fixed + self.left} cells" if self.left else count(fixed, "cell")


@dataclass(frozen=True)
class Comparison:
    diff: Diff
    regressions: list[Cause]
    fixes: list[Fix]
    unjudged: list[Change]  # The regressions that are no failures, and so have no cause.
    moved: list[Change]
    changed: list[Change]
    added: list[Change]
    lost: list[Change]

    @property
    def regressed(self) -> list[Result]:
        return [result for _, result in self.diff.regressions]

    @property
    def headline(self) -> str:
        since = f"since {run_name(self.diff.old)}"
        if self.regressed:
            return f"{count(len(self.regressed), 'cell')} regressed {since}"
        if self.diff.old.results.keys().isdisjoint(self.diff.new.results):
            return f"No cell can be compared with {run_name(self.diff.old)}"
        lost = f", but {count(len(self.diff.lost), 'cell')} did not run" * bool(self.lost)
        return f"Nothing regressed {since}{lost}"

    @property
    def totals(self) -> str:
        diff, failing = self.diff, sum(result.failed for result in self.regressed)
        partly = sum(bool(fix.left) for fix in self.fixes)
        fixed = f"{len(self.fixes) - partly} fixed" + f" and {partly} partly fixed" * bool(partly)
        parts = [
            f"{count(len(self.regressions), 'regression')} in {count(failing, 'cell')}",
            f"{len(diff.regressions) - failing} no longer judged",
            f"{fixed} in {count(len(diff.fixes), 'cell')}",
            f"{len(diff.changed)} changed kind",
            f"{len(diff.moved)} pass with other outputs",
            f"{len(diff.added)} added",
            f"{len(diff.lost)} lost",
        ]
        return ", ".join(parts)

    @property
    def fix_sections(self) -> dict[str, list[Fix]]:
        return {
            "Fixed since the run before": [fix for fix in self.fixes if not fix.left],
            "Fixed in some cells only": [fix for fix in self.fixes if fix.left],
        }

    @property
    def sections(self) -> dict[str, list[Change]]:
        """The changes that have no cause, under their headings."""
        return {
            "No longer judged": self.unjudged,
            "Lost since the run before": self.lost,
            "Changed kind": self.changed,
            "Pass with other outputs": self.moved,
            "Added": self.added,
        }


def describe(diff: Diff) -> Comparison:
    regressed = [result for _, result in diff.regressions]
    return Comparison(
        diff=diff,
        regressions=_causes(diff.new, regressed),
        fixes=_fixes(diff),
        unjudged=_changes(
            (f"pass -> {r.verdict}", r, _detail(r)) for r in regressed if not r.failed
        ),
        moved=_changes(
            (grid_name(r.case), r, f"{sizes_text(f.sizes)}: {f.detail}") for r, f in diff.moved
        ),
        changed=_changes((f"{a.verdict} -> {b.verdict}", b, _detail(b)) for a, b in diff.changed),
        added=_changes((result.verdict, result, "") for result in diff.added),
        lost=_changes((result.verdict, result, "") for result in diff.lost),
    )


def run_name(runs: Runs) -> str:
    header = runs.stores[0].header
    day = f" on {header.started[:10]}" if header.started else ""
    return f"the run of Keras {header.versions['keras']}{day}"


def _causes(runs: Runs, chosen: Sequence[Result]) -> list[Cause]:
    """A diff's result says what changed, and may fail a cell that its own run passed."""
    cells = {(result.case, result.runner): result for result in chosen}
    results = list((runs.results | cells).values())
    return group(results, runs.cases, lambda result, _: (result.case, result.runner) in cells)


def _fixes(diff: Diff) -> list[Fix]:
    """The causes that are wholly fixed come first."""
    passing, fixes = {(result.case, result.runner) for result, _ in diff.fixes}, []
    still: dict[str | None, set[CellName]] = defaultdict(set)
    for cell, result in diff.new.results.items():
        for name in filter(None, (each.known or each.was_known for each in result.failures)):
            still[name].add(cell)
    for cause in group(list(diff.old.results.values()), diff.old.cases) if passing else []:
        if members := [(r, f) for r, f in cause.members if (r.case, r.runner) in passing]:
            left = (cause.cells | still[cause.example[1].known]) - passing
            fixes.append(Fix(replace(cause, members=members), len(left)))
    return sorted(fixes, key=lambda fix: bool(fix.left))


def _detail(result: Result) -> str:
    return result.findings[0].detail if result.findings else ""


def _changes(rows: Iterable[tuple[str, Result, str]]) -> list[Change]:
    groups = defaultdict(list)
    for label, result, detail in rows:
        groups[label].append((result, detail))
    return [
        Change(label, [result for result, _ in members], members[0][1][:120])
        for label, members in groups.items()
    ]
