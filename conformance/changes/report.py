"""What `run --changed` says, on a terminal and as a job summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from ..cases.case_info import CaseInfo
from ..judge.causes import Cause, group, key
from ..records.verdicts import Result
from ..report import terminal
from ..report.markdown_escape import code, fenced, text
from ..report.terminal import count, printable
from .comparison import Outcome
from .keras_source import Edit
from .suspects import Suspects

_MOST_SHOWN = 30


@dataclass(frozen=True)
class Ending:
    base: str
    chosen: int
    unexecuted: Sequence[Edit]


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
        self._shown: set[tuple[str, ...]] = set()

    def show_first_regression(self) -> None:
        if not self._shown and (causes := self._regressions()):
            self._show(causes[0])
            self._out.file.flush()

    def finish(self, ending: Ending) -> None:
        if self._outcome.results:
            self._out.print(terminal.verdict_table(self._outcome.results), soft_wrap=False)
        for cause in self._regressions():
            self._show(cause)
        for label, lines in self._lists(ending):
            for line in lines:
                self._out.print(printable(f"{label}  {line}"))
        self._out.print(f"\n{printable(self._verdict(ending))}", style="bold")

    def markdown(self, ending: Ending) -> str:
        colour = "red" if self._outcome.is_red else "green"
        blocks = [f"# Keras conformance: {colour}", text(self._verdict(ending))]
        for cause in self._regressions()[:_MOST_SHOWN]:
            result, finding = cause.example
            blocks.append(f"## {finding.verdict} on {code(result.runner)}: {code(result.case)}")
            blocks.append(fenced(self._text(cause).plain, "text"))
        for label, lines in (each for each in self._lists(ending) if each[1]):
            blocks += [f"## {label.capitalize()}", "\n".join(f"- {code(line)}" for line in lines)]
        return "\n\n".join(blocks) + "\n"

    def _regressions(self) -> list[Cause]:
        worse = {(now.case, now.runner): now for _, now in self._outcome.regressions}
        results = [worse.get((r.case, r.runner), r) for r in self._outcome.results]
        return group(
            results,
            self._cases,
            # Of a cell that failed before too, only the findings that changed are the regression.
            lambda r, f: (
                (r.case, r.runner) in worse
                and bool(f.change or not any(each.change for each in r.findings))
            ),
        )

    def _show(self, cause: Cause) -> None:
        if (name := key(*cause.example)) not in self._shown:
            self._shown.add(name)
            self._out.print(self._text(cause), end="\n\n")

    def _text(self, cause: Cause) -> Text:
        places = self._suspects.of_cause(cause, self._outcome.results)
        return terminal.cause_text(cause, "REGRESSION", self._repro_flags, places)

    def _lists(self, ending: Ending) -> list[tuple[str, list[str]]]:
        outcome = self._outcome
        worse = {(now.case, now.runner) for _, now in outcome.regressions}
        worse |= {(result.case, result.runner) for result in outcome.uncompared}
        older = [r for r in outcome.results if r.is_new and (r.case, r.runner) not in worse]
        unjudged = [now for _, now in outcome.regressions if not now.failed]
        lists = {
            "NO LONGER JUDGED": [f"{r.runner}  {r.case}  {r.findings[0].detail}" for r in unjudged],
            "NOT COMPARED IN TIME": self._one_for_each_cause(outcome.uncompared),
            "FIXED": self._one_for_each_cause([then for then, _ in outcome.fixes]),
            "FAILS ON THE BASE TOO": self._one_for_each_cause(older),
            "FLAKY": [f"{r.runner}  {r.case}" for r in outcome.results if r.flaky],
            "NOT EXECUTED": [edit.unit.place for edit in ending.unexecuted],
        }
        return [(label, _few(lines)) for label, lines in lists.items()]

    def _one_for_each_cause(self, results: Sequence[Result]) -> list[str]:
        return [
            f"{finding.verdict}  {result.runner}  {result.case}  [{count(cells, 'cell')}]"
            for cause in group(results, self._cases)
            for (result, finding), cells in [(cause.example, len(cause.cells))]
        ]

    def _verdict(self, ending: Ending) -> str:
        outcome, ran = self._outcome, len(self._outcome.results)
        worse = f"{count(len(outcome.regressions), 'cell')} worse than on {ending.base}"
        parts = [f"Ran {count(ran, 'cell')}, and {outcome.on_base} of them on the base"]
        parts += [f"{worse}, {len(outcome.fixes)} fixed"]
        if ending.unexecuted:
            parts += [f"No cell executes {count(len(ending.unexecuted), 'changed function')}"]
        if left := ending.chosen - ran:
            parts += [f"This was partial: {left} of the {ending.chosen} chosen cells were left out"]
        return ". ".join(parts) + "."


def _few(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MOST_SHOWN
    return [*lines[:_MOST_SHOWN], *[f"and {more} more"] * (more > 0)]
