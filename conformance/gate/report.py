"""What `run --changed` says, on a terminal and as a job summary."""

import itertools
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from ..cases.case_info import CaseInfo
from ..changes.suspects import Suspects
from ..changes.watch import Spot
from ..judge.causes import group, key
from ..judge.weigh import mended
from ..neighbours.describe import call_rows, labelled
from ..paths import reference_of
from ..records.verdicts import Result
from ..report import terminal
from ..report.markdown_escape import code, fenced, text
from ..report.terminal import count, printable
from .comparison import Outcome
from .findings import Findings, Group, causes_of

NEIGHBOURS_FILE = "neighbours.jsonl"
_MOST_SHOWN, _MOST_CHANGES = 30, 10
_LABELS = {"regression": "REGRESSION", "change": "CHANGED", "fix": "FIXED"}
_Block = tuple[tuple[str, ...], Text]


@dataclass(frozen=True)
class Ending:
    base: str
    left_out: int  # Of the chosen cells.
    has_searched: bool
    neighbours: int
    judged: Sequence[Spot]
    unjudged: Sequence[Spot]  # They ran, but only where there was nothing to compare.
    unexecuted: Sequence[Spot]
    new_code: Sequence[str]
    to_accept: Sequence[str]
    is_red: bool

    @property
    def colour(self) -> str:
        is_complete = self.has_searched and not self.left_out
        return "red" if self.is_red else "green" if is_complete else "incomplete"


class ChangeReport:
    def __init__(
        self,
        out: Console,
        outcome: Outcome,
        cases: Mapping[str, CaseInfo],
        suspects: Suspects,
        repro_flags: Sequence[str],
    ) -> None:
        self._out, self._outcome, self._cases = out, outcome, cases
        self._suspects, self._repro_flags = suspects, repro_flags
        self._shown: dict[str, tuple[str, ...]] = {}

    def show_first(self, found: Findings) -> None:
        """The first regression need not wait for the end, nor need the first change."""
        firsts = {"regression": self._regressions(found), "change": self._changes(found)}
        for name, blocks in firsts.items():
            if not self._shown.keys() & {name, "regression"} and (block := next(blocks, None)):
                self._shown[name] = block[0]
                self._out.print(block[1], end="\n\n")
                self._out.file.flush()

    def finish(self, found: Findings, ending: Ending) -> None:
        if self._outcome.results:
            self._out.print(terminal.verdict_table(self._outcome.results), soft_wrap=False)
        for name, block in self._blocks(found):
            if name not in self._shown.values():
                self._out.print(block, end="\n\n")
        for label, lines in self._lists(found, ending):
            for line in lines:
                self._out.print(printable(f"{label}  {line}"))
        if ending.to_accept:
            self._out.print(
                "\nIf this is meant, put these lines in a file, and give it to --known:"
            )
            self._out.print("\n".join(f"  {printable(line)}" for line in ending.to_accept))
        verdict = f"{ending.colour.capitalize()}. {self._verdict(found, ending)}"
        self._out.print(f"\n{printable(verdict)}", style="bold")

    def markdown(self, found: Findings, ending: Ending) -> str:
        parts = [f"# Keras conformance: {ending.colour}", text(self._verdict(found, ending))]
        parts += [fenced(block.plain, "text") for _, block in self._blocks(found)]
        for label, lines in (each for each in self._lists(found, ending) if each[1]):
            parts += [f"## {label.capitalize()}", "\n".join(f"- {code(line)}" for line in lines)]
        if ending.to_accept:
            parts += ["## To accept this", "Put these lines in the file that `--known` names."]
            parts += [fenced("\n".join(ending.to_accept), "toml")]
        return "\n\n".join(parts) + "\n"

    def _blocks(self, found: Findings) -> Iterator[_Block]:
        yield from itertools.islice(self._regressions(found), _MOST_SHOWN)
        yield from itertools.islice(self._changes(found), _MOST_CHANGES)

    def _regressions(self, found: Findings) -> Iterator[_Block]:
        yield from self._of_cells(found.worse, "REGRESSION")
        for lost in [result for result in found.worse if not result.failed][:1]:
            others = sum(not result.failed for result in found.worse) - 1
            head = f"  no longer judged  {lost.runner}  {lost.case}"
            head += f"   and {count(others, 'cell')} more" * bool(others)
            yield (lost.case,), labelled("REGRESSION", head, [("now", lost.findings[0].detail)])
        yield from map(self._of_neighbours, found.groups["regression"])

    def _changes(self, found: Findings) -> Iterator[_Block]:
        yield from map(self._of_neighbours, found.groups["change"])
        yield from self._of_cells(found.otherwise, "CHANGED")

    def _of_cells(self, chosen: Sequence[Result], label: str) -> Iterator[_Block]:
        for cause in causes_of(chosen, self._outcome.results, self._cases) if chosen else ():
            places = self._suspects.of_cause(cause, self._outcome.results)
            block = terminal.cause_text(cause, label, self._repro_flags, places)
            yield (label, *key(*cause.example)), block

    def _of_neighbours(self, same: Group) -> _Block:
        example, others = same.example, len(same.findings) - 1
        script, runner = example.trial.script, str(reference_of(example.backend))
        head = f"  {example.difference.kind}  {runner}  {script.id}"
        head += f"   and {count(others, 'call')} like it" * bool(others)
        repro = ["keras-conformance", "repro", script.id, "--runner", runner, *self._repro_flags]
        rows = call_rows(script)
        rows += [*example.difference.rows, ("against", ", ".join(example.vouched_by))]
        rows += [("look at", place) for place in self._suspects.places([example.function])]
        rows += [("next", shlex.join([*repro, "--out", "repro"]))]
        return same.key, labelled(_LABELS[example.verdict], head, rows)

    def _lists(self, found: Findings, ending: Ending) -> list[tuple[str, list[str]]]:
        outcome = self._outcome
        more = len(found.groups["change"]) - _MOST_CHANGES
        lists = {
            "CHANGED": [f"{more} more kinds of call, in {NEIGHBOURS_FILE}"] * (more > 0),
            "NOT COMPARED IN TIME": self._one_for_each_cause(outcome.uncompared),
            "FIXED": self._fixes(found),
            "FAILS ON THE BASE TOO": self._one_for_each_cause(
                [now for _, now in outcome.of("same") if now.is_new]
            ),
            "FLAKY": [f"{r.runner}  {r.case}" for r in outcome.results if r.flaky],
            "NEW CODE": list(ending.new_code),
            "JUDGED": self._places(ending.judged),
            "RAN, BUT NOT JUDGED": self._places(ending.unjudged),
            "NOT EXECUTED": self._places(ending.unexecuted),
        }
        return [(label, _few(lines)) for label, lines in lists.items()]

    def _fixes(self, found: Findings) -> list[str]:
        by_entry: dict[str, list[Result]] = {}
        for then, now in found.fixed:
            for entry in mended(then, now) or [""]:
                by_entry.setdefault(entry, []).append(then)
        lines = self._one_for_each_cause(by_entry.pop("", []))
        for entry, (first, *rest) in by_entry.items():
            cells = count(len(rest) + 1, "cell")
            lines.append(f"[{entry}]  {first.verdict}  {first.runner}  {first.case}  [{cells}]")
        for example in (each.example for each in found.groups["fix"]):
            lines.append(
                f"{example.backend}  {example.trial.script.id}  {example.difference.rows[0][1]}"
            )
        return lines

    def _places(self, spots: Sequence[Spot]) -> list[str]:
        lines = []
        for function, same in itertools.groupby(sorted(spots), lambda spot: spot.function):
            file, _, name = function.partition(":")
            lines.append(f"keras/src/{file}:{','.join(str(spot.line) for spot in same)} {name}")
        return lines

    def _one_for_each_cause(self, results: Sequence[Result]) -> list[str]:
        return [
            f"{finding.verdict}  {result.runner}  {result.case}  [{count(cells, 'cell')}]"
            for cause in group(results, self._cases, lambda *_: True)
            for (result, finding), cells in [(cause.example, len(cause.cells))]
        ]

    def _verdict(self, found: Findings, ending: Ending) -> str:
        results, groups = self._outcome.results, found.groups
        passing = sum(result.verdict == "pass" for result in results)
        ran = f"Ran {count(len(results), 'cell')} and {count(ending.neighbours, 'neighbour')}"
        parts = [f"{ran} against {ending.base}"]
        if same := sum(now.verdict != "pass" for _, now in self._outcome.of("same")):
            parts += [f"Cells that pass: {passing}, and {same} do not pass on the base either"]
        counts = {
            "Worse": (len(found.worse), len(groups["regression"])),
            "Changed": (len(found.otherwise), len(groups["change"])),
            "Fixed": (len(found.fixed), len(groups["fix"])),
        }
        for name, (cells, kinds) in counts.items():
            told = [count(cells, "cell")] * bool(cells) + [
                f"{count(kinds, 'kind')} of call"
            ] * bool(kinds)
            parts += [f"{name}: {' and '.join(told) or 'nothing'}"]
        parts += [f"Accepted: {found.accepted}"] * bool(found.accepted)
        if total := len(ending.judged) + len(ending.unjudged) + len(ending.unexecuted):
            parts += [f"Changed lines that ran and were judged: {len(ending.judged)} of {total}"]
        if ending.left_out:
            parts += [f"Chosen cells that were left out: {ending.left_out}"]
        parts += ["The nearest neighbours have not all run"] * (not ending.has_searched)
        return ". ".join(parts) + "."


def _few(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MOST_SHOWN
    return [*lines[:_MOST_SHOWN], *[f"and {more} more"] * (more > 0)]
