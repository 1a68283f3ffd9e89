"""Tries cells on other releases, to answer the inquiries of `releases.py`."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .. import packages
from ..cases.case_info import CaseInfo
from ..errors import CannotInstall, UsageError
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import Setup
from ..ledger.entries import Ledger
from ..paths import Runner
from ..releases import Inquiry, Name, Sighting, Stack, T, settle
from ..report.terminal import count, printable
from ..tasks import Resolve
from .keras_clone import KerasClone

_BATCH = 16
Workers = Callable[[str | None, Sequence[str]], contextlib.AbstractContextManager[Setup]]


@dataclass(frozen=True)
class Question:
    case: str
    runner: str
    sight: Callable[[CellRun], Sighting]


@dataclass(frozen=True)
class Trials:
    workers: Workers  # Takes the values of `--keras` and `--package`.
    ledger: Ledger  # With the entries of every release.
    clone: KerasClone | None = None

    def settle(self, asked: Mapping[Name, tuple[Question, Inquiry[T]]]) -> Iterator[tuple[Name, T]]:
        def look(stack: Stack, names: list[Name]) -> list[Sighting]:
            return self.look(stack, [asked[name][0] for name in names])

        return settle({name: inquiry for name, (_, inquiry) in asked.items()}, look)

    def look(self, stack: Stack, questions: Sequence[Question]) -> list[Sighting]:
        _say(f"{_called(stack)}: {count(len(questions), 'cell')}")
        with contextlib.ExitStack() as opened:
            keras = stack.keras
            if stack.commit and self.clone:
                keras = str(opened.enter_context(self.clone.checked_out(stack.commit)))
            try:
                setup = opened.enter_context(self.workers(keras, stack.packages))
            except CannotInstall as error:
                _say(str(error))
                return [Sighting.UNFIT] * len(questions)
            # No record is held against another release.
            setup = replace(setup, ledger=Ledger(self.ledger.entries, self.ledger.refusals))
            runs = _runs(setup, questions)
        found = (runs.get((each.case, each.runner)) for each in questions)
        return [
            q.sight(r) if r else Sighting.NEITHER for q, r in zip(questions, found, strict=True)
        ]


def _runs(setup: Setup, questions: Sequence[Question]) -> dict[tuple[str, str], CellRun | None]:
    by_backend = defaultdict(list)
    # Cells of one runner share a worker.
    for runner, case in sorted({(each.runner, each.case) for each in questions}):
        by_backend[Runner.parse(runner).backend].append((case, runner))
    runs: dict[tuple[str, str], CellRun | None] = {}
    for backend, names in by_backend.items():
        try:
            cases = setup.pool.ask_all(backend, [Resolve(setup.sources, c) for c, _ in names])
        except UsageError as error:  # This release lacks the backend, or does not import on it.
            _say(str(error))
            continue
        cells = [
            (name, (case, Runner.parse(name[1])))
            for name, case in zip(names, cases, strict=True)
            if isinstance(case, CaseInfo)
        ]
        for start in range(0, len(cells), _BATCH):
            batch = dict(cells[start : start + _BATCH])
            runs |= dict(zip(batch, _try(setup, list(batch.values())), strict=True))
    return runs


def _try(setup: Setup, cells: list[tuple[CaseInfo, Runner]]) -> Sequence[CellRun | None]:
    distinct = {(case.id, runner): (case, runner) for case, runner in cells}
    try:
        runs = dict(zip(distinct, try_cells(setup, list(distinct.values())), strict=True))
    except UsageError:  # A case's own code cannot work with what this release returns.
        setup.pool.start_afresh()
        return [None] if len(cells) == 1 else [_try(setup, [cell])[0] for cell in cells]
    return [runs[case.id, runner] for case, runner in cells]


def _called(stack: Stack) -> str:
    keras = f"at {stack.commit[:10]}" if stack.commit else stack.keras or "as installed"
    return ", ".join([packages.called("keras", keras), *stack.packages])


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
