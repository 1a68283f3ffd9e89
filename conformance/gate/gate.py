"""Judges a change: runs what it reaches on both sides, and comes to a verdict."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ..cases.case_files import CaseSource
from ..cases.case_info import CaseInfo
from ..changes.suspects import Suspects
from ..errors import storage_errors
from ..execute import plan
from ..execute.pool import Job, OutOfTime
from ..execute.shards import Cell
from ..execute.single_cells import scratch_store
from ..execute.suite import Suite
from ..ledger.files import Accept
from ..neighbours import trials
from ..neighbours.examine import Examiner
from ..neighbours.search import Search
from ..neighbours.tasks import LIST_PUBLIC, ListExamples
from ..paths import Role, Runner, path_named
from ..records.authorship import Authorship
from ..records.observation import Observation
from ..records.run_folder import Store
from ..records.verdicts import Result
from ..report import terminal
from ..report.progress import progress
from ..report.terminal import count
from ..tasks import Resolve
from . import new_code
from .acceptance import Acceptance
from .change import Change
from .comparison import Comparison
from .findings import Findings, sort_out
from .report import NEIGHBOURS_FILE, ChangeReport, Ending
from .rounds import Rounds
from .schedule import Schedule, name_of

_MOST_WITH_EXAMPLES = 40  # Of edited functions. Between two releases the cases are enough.


@dataclass(frozen=True)
class Request:
    runners: Sequence[Runner]
    cases: Sequence[CaseInfo]
    planned: Sequence[Cell]
    named: Sequence[str]  # Neighbours that were asked for by id. No others are then tried.
    with_examples: bool
    accepted: Sequence[Accept]
    deadline: float  # On the clock of `time.monotonic`.
    exit_first: bool
    strict: bool
    confirms: bool


@dataclass(frozen=True)
class Verdict:
    colour: str
    markdown: str
    results: list[Result]


class Gate:
    def __init__(self, change: Change, request: Request, store: Store) -> None:
        self._change, self._request, self._store = change, request, store
        self._acceptance = Acceptance(change.tested.ledger, request.accepted, change.choice.edits)
        self._cases = {case.id: case for case in request.cases}
        self._new_code: list[str] = []
        self.schedule = Schedule(change.choice.pick(request.planned), request.planned)

    def judge(self) -> Verdict:
        change, request, store = self._change, self._request, self._store
        examples, new = self._examples()
        with progress(len(self.schedule.chosen)) as tell, scratch_store(change.base) as base_store:

            def note_run(seen: Observation) -> None:
                tell("ran" if (seen.case, seen.runner) in self.schedule.chosen else "reference")

            suite = Suite(change.tested, store, store.append_result, note_run)
            comparison = Comparison(suite, change.base, base_store, confirms=request.confirms)
            maps = change.choice.maps
            self._rounds = rounds = Rounds(
                change.side,
                change.watch,
                self.schedule,
                comparison,
                self._searches(examples),
                lambda backend, function: maps[backend].is_run(function),
            )
            suspects = Suspects(change.choice.source, {e.unit.name for e in change.choice.edits})
            flags, outcome = ["--run", str(store.folder)], comparison.outcome
            report = ChangeReport(terminal.console(), outcome, self._cases, suspects, flags)

            def stop() -> bool:
                report.show_first(found := self._findings())
                return request.exit_first and self._is_red(found)

            is_checked = self._check_new_code(new)
            if not stop():
                rounds.run(stop, request.deadline)
        settled = {(result.case, result.runner) for result in outcome.results}
        store.unplan(set(store.cells()) - settled)
        store.finish(outcome.results)
        self._write_neighbours()
        found = self._findings()
        ending = self._ending(found, len(self.schedule.chosen - settled) + (not is_checked))
        report.finish(found, ending)
        return Verdict(ending.colour, report.markdown(found, ending), outcome.results)

    def _examples(self) -> tuple[list[str], dict[str, list[str]]]:
        """The examples of edited names that the base has too, and those of each new name."""
        change, backend = self._change, self._request.runners[0].backend
        edits = [edit for edit in change.choice.edits if edit.unit.function and not edit.removed]
        functions = tuple(e.unit.name for e in edits if change.choice.is_relevant(e.unit.name))
        if not (self._request.with_examples and 0 < len(functions) <= _MOST_WITH_EXAMPLES):
            return [], {}
        old: set[str] = set()
        change.base.pool.submit(Job(backend, trials.LANE, LIST_PUBLIC, old.update))
        (listed,) = change.side.gather([Job(backend, trials.LANE, ListExamples(functions))])
        listed = listed if isinstance(listed, dict) else {}
        new = {name: ids for name, ids in listed.items() if name.rpartition(".")[2] not in old}
        return [each for name, ids in listed.items() if name not in new for each in ids], new

    def _searches(self, examples: list[str]) -> list[tuple[Search, Examiner]]:
        change, request, found = self._change, self._request, []
        context = change.tested.sources, change.tested.seed
        for backend in (each.backend for each in request.runners if each.role is Role.REFERENCE):
            own = change.choice.cases(backend, request.cases)
            mixed = itertools.zip_longest(own[0::2], own[1::2], examples)
            cases = request.named or [case for row in mixed for case in row if case]
            if cases:
                search = Search(change.places(backend), *context, cases, change.watch)
                found.append((search, Examiner(change.places(backend), *context, change.watch)))
        return found

    def _check_new_code(self, new: dict[str, list[str]]) -> bool:
        """Returns whether there was time for it."""
        change, backend = self._change, self._request.runners[0].backend
        change.side.shared.deadline = self._request.deadline
        files = {}
        try:
            for name, ids in new.items():
                place, tested = change.places(backend)[1], change.tested
                scripts = [
                    trials.recorded(place, tested.sources, each, tested.seed) for each in ids
                ]
                is_offered = name.startswith(("ops.", "layers.", "activations."))
                if is_offered and (file := new_code.case_file(name, list(filter(None, scripts)))):
                    files[name] = file
                else:
                    self._new_code.append(f"keras.{name} has no call that could be checked")
            return not files or self._run_new_cases(files)
        except OutOfTime:
            return False

    def _run_new_cases(self, files: dict[str, new_code.CaseFile]) -> bool:
        change, store, folder = self._change, self._store, self._store.folder / new_code.FOLDER
        _write_files(store.folder, {folder / file.name: file.text for file in files.values()})
        added = [*store.header.added_folders, str(folder.resolve())]
        store.header = replace(store.header, added_folders=added)
        setup = replace(change.tested, sources=(*change.tested.sources, CaseSource(added[-1])))
        ids = [each for file in files.values() for each in file.cases]
        backend = self._request.runners[0].backend
        cases = setup.pool.ask_all(backend, [Resolve(setup.sources, each) for each in ids])
        self._cases |= {case.id: case for case in cases}
        cells = [
            (c, r)
            for c in cases
            for r in _for_new_code(self._request.runners)
            if plan.applies(c, r)
        ]
        suite, outcome = Suite(setup, store), self._rounds.comparison.outcome
        with contextlib.suppress(OutOfTime):
            suite.run(cells)
            suite.confirm(new_code.is_fault)
        done = [cell for cell in cells if name_of(cell) in suite.results]
        for cell in done:
            outcome.results.append(result := suite.results[name_of(cell)])
            self._rounds.note(cell, result)
            if new_code.is_fault(result) and not result.flaky:
                outcome.of("regression").append((result, result))
        for name, file in files.items():
            own = [result for result in outcome.results if result.case in file.cases]
            passing = sum(result.verdict == "pass" for result in own)
            told = f"{passing} of {count(len(own), 'cell')} pass"
            self._new_code.append(f"keras.{name}: {told}. Its cases are in {folder / file.name}")
            errors = {r.runner: r for r in own if r.failed and not r.findings[0].follows}
            for result in (each for each in errors.values() if not new_code.is_fault(each)):
                self._new_code.append(
                    f"{result.runner}  {result.case}  {result.findings[0].detail}"
                )
        return len(done) == len(cells)

    def _findings(self) -> Findings:
        neighbours = [each for _, examiner in self._rounds.searches for each in examiner.findings]
        return sort_out(self._rounds.comparison.outcome, neighbours, self._acceptance)

    def _is_red(self, found: Findings) -> bool:
        return found.is_red or (self._request.strict and found.has_changes)

    def _ending(self, found: Findings, left_out: int) -> Ending:
        change, rounds = self._change, self._rounds
        spots = {s for s in change.watch.tested.all_spots if change.choice.is_relevant(s.function)}
        judged, ran = rounds.judged.spots & spots, rounds.ran.spots & spots
        results, neighbours = (
            rounds.comparison.outcome.results,
            sum(s.count for s, _ in rounds.searches),
        )
        has_searched = rounds.has_searched
        is_idle = self._request.strict and bool(spots - ran) and not self._acceptance.tables
        is_red = self._is_red(found) or (is_idle and has_searched and not left_out)
        if not any(result.judged for result in results):
            left_out += len(results)
        to_accept = is_red or found.has_changes
        return Ending(
            base=change.given,
            left_out=left_out,
            has_searched=has_searched,
            neighbours=neighbours,
            judged=sorted(judged),
            unjudged=sorted(ran - judged),
            unexecuted=sorted(spots - ran),
            new_code=self._new_code,
            to_accept=self._acceptance.lines(found.cases_to_accept) if to_accept else [],
            is_red=is_red,
        )

    def _write_neighbours(self) -> None:
        """Every neighbour that differed. Only those with a verdict were run a second time."""
        lines = []
        for search, examiner in self._rounds.searches:
            findings = {each.trial.script.id: each for each in examiner.findings}
            for trial in search.differing:
                found = findings.get(trial.script.id)
                if found or trial not in examiner.examined:
                    line = {"id": trial.script.id, "backend": search.backend}
                    line |= {"verdict": found.verdict if found else "unconfirmed"}
                    line |= msgspec.to_builtins(found.difference if found else trial.difference)
                    lines.append(f"{msgspec.json.encode(line).decode()}\n")
        if lines:
            _write_files(self._store.folder, {self._store.folder / NEIGHBOURS_FILE: "".join(lines)})


def _for_new_code(runners: Sequence[Runner]) -> list[Runner]:
    """The cheap paths that only run Keras, and each backend's cheapest export."""
    able = sorted(
        (r for r in runners if not plan.missing_modules(r)), key=lambda r: plan.cost(r).seconds
    )
    exports = {r.backend: r for r in reversed(able) if path_named(r.path).shipped}
    cheap = [
        r for r in able if r.role in (Role.REFERENCE, Role.INFERENCE) or r.path == "keras_file"
    ]
    return [*cheap, *exports.values()]


def _write_files(run: Path, texts: dict[Path, str]) -> None:
    """The manifest lets a later run replace them, unless the user has edited them."""
    with storage_errors(run):
        for file, text in texts.items():
            file.parent.mkdir(exist_ok=True)
            file.write_text(text, encoding="utf-8")
        Authorship(run).write_manifest(list(texts), Authorship(run).listed(run))
