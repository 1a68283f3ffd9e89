"""Has workers run scripts, so that one which kills its worker costs only itself."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..cases.case_files import CaseSource
from ..execute.pool import Job, Pool
from ..records.observation import Failure
from . import source
from .script import Script
from .tasks import Answer, Program, Raised, RecordScripts, RunPrograms

LANE = "neighbours"
PATIENCE = 30.0  # The CPU seconds of a script about whose time nothing is known.
_numbers = itertools.count()


def program(script: Script, seconds: float = PATIENCE) -> Program:
    text = "\n".join(source.lines(script, lambda name: f"ARRAYS[{name!r}]"))
    arrays = {name: array.values for name, array in script.arrays.items()}
    return Program(text, arrays, tuple(source.watched(script)), seconds)


def dtypes_of(program: Program) -> str:
    return " ".join([program.text, *(each.dtype.name for each in program.arrays.values())])


@dataclass(frozen=True)
class Place:
    """One backend of one Keras."""

    pool: Pool
    backend: str

    def submit(
        self,
        programs: Sequence[Program],
        then: Callable[[list[Answer]], None],
        *,
        fresh: bool = False,
    ) -> None:
        if not programs:
            then([])
            return
        journal = Path(self.pool.warm(self.backend).scratch, f"journal-{next(_numbers)}")

        def done(answers: list[Answer] | Failure) -> None:
            begun = journal.stat().st_size if journal.exists() else 0
            journal.unlink(missing_ok=True)
            if not isinstance(answers, Failure):
                then(answers)
                return
            lost = Answer(raised=Raised("", answers.text, fatal=True))
            if not begun:
                then([lost] * len(programs))
                return
            others = [*programs[: begun - 1], *programs[begun:]]
            self.submit(
                others, lambda a: then([*a[: begun - 1], lost, *a[begun - 1 :]]), fresh=fresh
            )

        # The worker's own limit counts CPU time, and cannot stop native code. This one can.
        seconds = 3 * max(each.seconds for each in programs)
        task = RunPrograms(tuple(programs), str(journal))
        self.pool.submit(Job(self.backend, LANE, task, done, alone=fresh, seconds=seconds))

    def record(
        self,
        sources: tuple[CaseSource, ...],
        cases: Sequence[str],
        seed: int,
        then: Callable[[list[Script | None]], None],
    ) -> None:
        def done(scripts: list[Script | None] | Failure) -> None:
            if not isinstance(scripts, Failure):
                then(scripts)
            elif len(cases) == 1:
                then([None])
            else:
                self.record(sources, cases[:1], seed, lambda first: rest(first))

        def rest(first: list[Script | None]) -> None:
            self.record(sources, cases[1:], seed, lambda others: then([*first, *others]))

        task = RecordScripts(sources, tuple(cases), seed)
        self.pool.submit(Job(self.backend, LANE, task, done, seconds=PATIENCE))


def gather(
    asked: Sequence[tuple[Place, Sequence[Program]]], *, fresh: bool = False
) -> list[list[Answer]]:
    """The places must share their workers."""
    answers: list[list[Answer]] = [[] for _ in asked]
    for found, (place, programs) in zip(answers, asked, strict=True):
        place.submit(programs, found.extend, fresh=fresh)
    asked[0][0].pool.drain()
    return answers


def recorded(place: Place, sources: tuple[CaseSource, ...], case: str, seed: int) -> Script | None:
    found: list[Script | None] = []
    place.record(sources, [case], seed, found.extend)
    place.pool.drain()
    return found[0]


def longest(scripts: Iterable[Script | None]) -> dict[str, Script]:
    """Of several recordings of each case, the one that got furthest."""
    by_length = sorted(filter(None, scripts), key=lambda each: (len(each.steps), not each.raised))
    return {script.case: script for script in by_length}
