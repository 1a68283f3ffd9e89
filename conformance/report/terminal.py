"""The end of a run on a terminal: a table of runners by verdict, then the failures by cause."""

import hashlib
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name
from ..judge.causes import Cause, group
from ..ledger.entries import Entry, Ledger
from ..records.sentences import CHANGES, LOOSENESS
from ..records.verdicts import WORST_FIRST, Finding, Result

_MOST_SHOWN = 5


def console(*, stderr: bool = False) -> Console:
    """Ids are full of brackets, so nothing is read as markup; commands must not be wrapped."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not made.is_terminal:
        made.width = 200
    return made


def printable(text: str) -> str:
    """Error texts may hold escape codes, which must not reach a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + "s" * (number != 1)


def sizes_text(sizes: Mapping[str, int] | None) -> str:
    return " ".join(f"{name}={size}" for name, size in (sizes or {}).items()) or "its fixed sizes"


def state(result: Result) -> str:
    """The verdict, but no count of passes includes a cell that only copies a wrong reference."""
    return "copies" if result.copies and result.verdict == "pass" else result.verdict


def verdict_table(results: Sequence[Result]) -> Table:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    options = Counter(runner.partition("[")[0] for runner in {r.runner for r in results})
    for result in results:
        plain, bracket, _ = result.runner.partition("[")
        name = f"{plain}[...]" if bracket and options[plain] > 2 else result.runner
        counts[name].update([state(result), *["new"] * result.is_new])
    present = set(map(state, results))
    columns = ["pass", *(s for s in ("copies", *WORST_FIRST[:-1]) if s in present), "new"]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("runner", no_wrap=True)
    for column in columns:
        table.add_column(column.replace("_", "\n"), justify="right", overflow="fold")
    for runner in sorted(counts, key=lambda runner: runner.partition("/")[0]):
        row = counts[runner]
        styles = {"pass": "green", "new": "bold red" if row["new"] else "dim"}
        table.add_row(Text(runner), *(Text(str(row[c] or "."), styles.get(c, "")) for c in columns))
    return table


def cause_text(
    cause: Cause,
    label: str,
    repro_flags: Sequence[str],
    suspects: Sequence[str] = (),
    like: Entry | None = None,
) -> Text:
    result, finding = cause.example
    text = Text(label, "bold red")
    text.append(f"  {finding.verdict}  {result.runner}  {result.case}", "bold")
    if others := len({case for case, _ in cause.cells}) - 1:
        text.append(f"   and {count(others, 'case')} like it")
    stage = f"stage {finding.stage}" if finding.stage and not finding.sizes else ""
    runners = sorted({runner for _, runner in cause.cells} - {result.runner})
    rows = {
        "fails at": f"{stage or sizes_text(finding.sizes)}    {finding.detail}",
        "passes at": sizes_text(result.passes[0]) if result.passes else "",
        "changed": change_text(finding),
        "only after": _few([case for case, _ in result.needs]),
        "only": "" if result.needs else cause.tested_condition,
        "against": _against(cause, result, finding),
        "fault of": finding.note,
        "since": finding.lacks,
        "broken": "this runner raises on trivial models too, so its cells were not run"
        if result.inherited
        else "",
        "in": _few(cause.grids) if len(cause.grids) > 1 else "",
        "also on": _few(runners),
        "like": f"{like.title}  [{like.id}]" if like else "",
    }
    last = ("next", repro_command(result, repro_flags))
    for name, value in (*rows.items(), *(("look at", place) for place in suspects), last):
        if value:
            text.append(f"\n     {name:<10} ", "dim").append(printable(value))
    return text


def repro_command(result: Result, flags: Sequence[str]) -> str:
    """Each cell gets a folder of its own, so that one pasted command keeps another's files."""
    stem = re.sub(r"\W", "_", grid_name(result.case).rpartition("/")[2])
    unique = hashlib.blake2b(f"{result.case} {result.runner}".encode(), digest_size=3).hexdigest()
    cell = [result.case, "--runner", result.runner]
    out = ["--out", f"repros/{stem}-{result.path}-{unique}"]
    return shlex.join(["keras-conformance", "repro", *cell, *flags, *out])


def change_text(finding: Finding) -> str:
    if finding.change is None:
        return ""
    entry = f", so [{finding.was_known}] does not explain it" if finding.was_known else ""
    return CHANGES[finding.change] + entry


def _against(cause: Cause, result: Result, finding: Finding) -> str:
    if finding.tie:
        return f"{finding.against}: a tie, which blames neither side"
    grid = cause.cases[result.case].grid
    only = finding.references[0] if len(finding.references) == 1 else ""
    for eager in cause.by_grid.get((grid, only), []):
        if eager.case == result.case and eager.verdict == "pass":
            names = [
                "the formula" if v == "formula" else v for v in eager.voters if v != eager.backend
            ]
            return f"{finding.against}, which passes against {', '.join(names)}"
    return finding.against


def _few(names: Sequence[str]) -> str:
    more = len(names) - _MOST_SHOWN
    return ", ".join(names[:_MOST_SHOWN]) + (f" and {more} more" if more > 0 else "")


def print_summary(
    out: Console,
    results: Sequence[Result],
    cases: Mapping[str, CaseInfo],
    entries: Sequence[Entry],
    fixed: Sequence[Entry],
    repro_flags: Sequence[str],
    suspects: Callable[[Cause], Sequence[str]] = lambda cause: (),
    notes: Iterable[str] = (),
) -> None:
    out.print(verdict_table(results), soft_wrap=False)
    ledger = Ledger(list(entries))
    titles = {entry.id: entry.title for entry in entries}
    causes = group(results, cases)
    new = [cause for cause in causes if not cause.example[1].known]
    for cause in causes:
        if known := cause.example[1].known:
            line = f"{cause.example[1].verdict:<15} {titles[known]}"
            tail = f"  [{known}, {count(len(cause.cells), 'cell')}]"
            out.print(Text.assemble(("known  ", "yellow"), printable(line), (tail, "dim")))
    for entry in fixed:
        out.print(
            Text.assemble(("FIXED  ", "bold green"), printable(f"{entry.title}  [{entry.id}]"))
        )
    _print_unjudged(out, results)
    for reason, number in Counter(result.loose for result in results if result.loose).items():
        out.print(f"looser match  {count(number, 'cell')}: {LOOSENESS[reason]}", style="dim")
    for line in notes:
        out.print(printable(line))
    for cause in new:
        result, finding = cause.example
        # No built-in entry names a user's case, though the user's layer may have met its fault.
        is_own = not (cases[result.case].built_in or finding.change)
        like = ledger.with_same_words(result.runner, finding) if is_own else None
        label = "CHANGED" if finding.change else "NEW"
        out.print()
        out.print(cause_text(cause, label, repro_flags, suspects(cause), like))
    tally = Counter("new" if r.is_new else "known" if r.failed else state(r) for r in results)
    others = [f"{tally[v]} {v}" for v in ("inconclusive", "unsupported", "unavailable") if tally[v]]
    others += [f"{tally['copies']} copy a wrong eager"] * bool(tally["copies"])
    parts = [
        f"{tally['pass']} pass",
        f"{tally['new']} new in {count(len(new), 'cause')}",
        f"{tally['known']} known in {count(len(causes) - len(new), 'cause')}",
    ]
    out.print(f"\n{count(len(results), 'cell')}: {', '.join([*parts, *others])}", style="bold")


def print_unproven(out: Console, unproven: Sequence[Result]) -> None:
    """The cells for which `--require` fails a run."""
    for result in unproven[: 2 * _MOST_SHOWN]:
        line = f"{result.runner}  {result.case}  {result.verdict}: {result.findings[0].detail}"
        out.print(Text.assemble(("NOT JUDGED  ", "bold red"), printable(line)[:300]))
    if unproven:
        out.print(f"--require: {count(len(unproven), 'cell')} not judged, and not recorded as such")


def print_how_to_accept(
    out: Console, results: Sequence[Result], unproven: Sequence[Result], run: Path
) -> None:
    changed = any(finding.was_known for result in results for finding in result.findings)
    if changed or any(not result.flaky for result in unproven):
        what = "changed cells do" if changed else "unjudged cells do"
        command = shlex.join(["keras-conformance", "known", "record", str(run)])
        out.print(printable(f"If what the {what} is expected, accept it with: {command}"))


def _print_unjudged(out: Console, results: Sequence[Result]) -> None:
    reasons: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.verdict in ("inconclusive", "unavailable"):
            reasons[result.verdict, result.findings[0].detail].append(result)
        elif state(result) == "copies":
            reasons["not safe", f"passes only by copying {result.copies}, which is wrong"].append(
                result
            )
    ranked = sorted(reasons.items(), key=lambda item: (not item[1][0].flaky, -len(item[1])))
    shown = 2 * _MOST_SHOWN + sum(result.flaky for result in results)
    for (verdict, reason), cells in ranked[:shown]:
        example = f"  [{count(len(cells), 'cell')}, such as {cells[0].runner} {cells[0].case}]"
        out.print(Text.assemble(f"{verdict}  {printable(reason)[:160]}", (example, "dim")))
