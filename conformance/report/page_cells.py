"""What the page shows of each cell. Texts repeat, so each is stored once and given by number."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..judge.stored_runs import judge_for
from ..ledger.entries import Ledger
from ..paths import Runner
from ..records.error_text import headline
from ..records.observation import CellName
from ..records.run_folder import Store
from ..records.verdicts import Finding, Result
from .comparison import Comparison, run_name
from .error_map import picture
from .run_overview import RunOverview
from .terminal import change_text, repro_command, sizes_text

_LONGEST_ERROR = 2500


class CellDetails:
    def __init__(self, overview: RunOverview) -> None:
        self._runs = overview.runs
        self._numbers: dict[str, int] = {"": 0}
        self._before = _what_they_did(overview.comparison) if overview.comparison else {}
        self._flags = {store: _flags(store) for store in overview.runs.stores}

    @property
    def texts(self) -> list[str]:
        return list(self._numbers)

    def of_case(self, results: Sequence[Result]) -> list[list[Any]]:
        judges, rows = {}, []
        for result in results:
            store, pictures = self._runs.owners[result.case, result.runner], {}
            if result.verdict == "wrong_value" and (seen := store.get(result.case, result.runner)):
                if store not in judges:
                    judges[store] = judge_for(store, self._runs.cases[result.case], Ledger())
                vote = judges[store].vote_on(Runner.parse(result.runner))
                pictures = {i: picture(vote, seen, f) for i, f in enumerate(result.findings)}
            # One error at every size is told once.
            places: dict[tuple[int, ...], list[str]] = defaultdict(list)
            for index, finding in enumerate(result.findings):
                places[self._finding(finding, pictures.get(index))].append(_place(finding))
            findings = [[self._text("; ".join(at)), *words] for words, at in places.items()]
            # The page makes the command of a cell that passes, which saves a text for each.
            # `run` cannot repeat a cell of `check`.
            flags = self._flags[store]
            command = "" if store.header.model else shlex.join(flags)
            command = repro_command(result, flags) if result.failed else command
            rows.append([self._text(self._facts(result)), self._text(command), *findings])
        return rows

    def _text(self, words: str) -> int:
        return self._numbers.setdefault(words, len(self._numbers))

    def _facts(self, result: Result) -> str:
        """A line for each, with a tab after its name and between its values."""
        is_measured = result.verdict == "pass" and result.share is not None
        facts = {
            "Before": [self._before.get((result.case, result.runner), "")],
            "Changed": dict.fromkeys(map(change_text, result.findings)),
            "Fails at": dict.fromkeys(map(_place, result.failures)),
            "Passes at": map(sizes_text, result.passes),
            "Error": [f"at most {100 * (result.share or 0):.2g}% of the tolerance"] * is_measured,
            "Only after": [f"{case} on {runner}" for case, runner in result.needs],
            "Not safe: it copies": [result.copies or ""],
            "Exporter": [result.via],
            "Voters": [", ".join(result.voters)],
            "Blame": [", ".join(result.blame)],
        }
        rows = ([name, *(" ".join(v.split()) for v in said if v)] for name, said in facts.items())
        return "\n".join("\t".join(row) for row in rows if len(row) > 1)

    def _finding(self, finding: Finding, drawn: tuple[list[str], str] | None) -> tuple[int, ...]:
        rows, caption = drawn or ([], "")
        against = finding.against + " (a tie)" * finding.tie or finding.follows or ""
        error = finding.error[:_LONGEST_ERROR]
        detail = finding.detail + (f". The fault is of {finding.note}" if finding.note else "")
        # The detail begins with the error's own words, unless it has dug them out of a wrapper.
        if error and error.startswith(said := headline(finding.error)):
            detail = detail.removeprefix(said).strip(" .")
            if finding.verdict == "unsupported":
                detail = f"A deliberate refusal {detail}"
        error = f"{error}\n\n{finding.traceback}".strip()
        words = (finding.verdict, detail, against, error, " ".join(rows), caption)
        return tuple(map(self._text, words))


def _place(finding: Finding) -> str:
    if finding.sizes is None:
        return f"stage {finding.stage}" if finding.stage else ""
    return sizes_text(finding.sizes)


def _what_they_did(comparison: Comparison) -> dict[CellName, str]:
    """For each cell that has changed."""
    diff, where = comparison.diff, f"In {run_name(comparison.diff.old)}"
    said = {(r.case, r.runner): f"{where} it was not there" for r in diff.added}
    for result, finding in diff.moved:
        said[result.case, result.runner] = f"{where} it passed with other outputs: {finding.detail}"
    for old, _ in (*diff.regressions, *diff.fixes, *diff.changed):
        did = f"was {old.verdict}: {old.findings[0].detail}" if old.findings else "passed"
        said[old.case, old.runner] = f"{where} it {did}"
    return said


def _flags(store: Store) -> list[str]:
    """What makes a command do as the run did, for a reader who has no run folder."""
    header = store.header
    if header.model:
        flags = ["--run", str(store.folder.resolve())]
    else:
        flags = ["--keras", header.keras or header.versions["keras"], "--seed", str(header.seed)]
        flags += [f"--package={given}" for given in header.packages]
        for folder in header.case_folders:
            flags += ["--cases", Path(folder).name]
        for folder in header.added_folders:
            flags += ["--with-cases", Path(folder).name]
    return flags + ["--device", header.device] * (header.device != "cpu")
