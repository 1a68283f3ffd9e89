"""Runs neighbours on both sides of a change, and spends most on those that reach new code.

The work comes in streams, which take turns by the time that each has had. A script that takes a new
way through the changed functions opens streams of its own.
"""

import heapq
import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from ..cases.case_files import CaseSource
from ..cases.ids import grid_name
from ..changes.watch import Reached, Watch
from . import trials
from .aim import Aim, may_hang
from .answers import Difference, differences
from .edits import Edit, applied, edits_of, find
from .script import Script, split_id
from .tasks import Answer, Program
from .trials import Place

_TASK_SECONDS = 0.2  # Short enough for what a task finds to steer the next ones.
_MOST_IN_A_TASK, _MOST_SCOUTS = 60, 6
_LEAST_PATIENCE, _PATIENCE_FACTOR = 2.0, 20
# The shares of time, by what a script has shown.
_SCOUTS, _NEW_WAY, _NEW_SUBJECT, _ANY = 2.0, 1.0, 0.25, 0.02
_HANGS_LATER = 6  # A call that hangs holds up both sides, so others get these seconds first.
_OWED_SCOUTS = 40  # So many cases must have run on both sides for the search to be complete.


@dataclass(frozen=True, eq=False)
class Trial:
    script: Script
    edits: tuple[Edit, ...]
    own: Script  # Without the edits.
    program: Program
    before: Answer
    now: Answer
    reached: Reached
    difference: Difference | None


_Planned = tuple[Script, tuple[Edit, ...]]


@dataclass(order=True)
class _Stream:
    turn: float
    share: float = field(compare=False)
    root: Trial | None = field(compare=False)  # The scouts have none.
    planned: Iterator[_Planned] = field(compare=False)
    is_owed: bool = field(default=False, compare=False)


class Search:
    def __init__(
        self,
        places: tuple[Place, Place],
        sources: tuple[CaseSource, ...],
        seed: int,
        cases: Sequence[str],
        watch: Watch,
    ) -> None:
        """The places are the base and the tested Keras. The likeliest cases come first.

        If the cases are the ids of neighbours, only those are run.
        """
        self._base, self._tested = places
        self._sources, self._seed, self._watch = sources, seed, watch
        self.backend = self._tested.backend
        self._aim = Aim(watch, self.backend)
        self._named = [split_id(each) for each in cases if split_id(each)[1]]
        self._waiting = list(reversed(dict.fromkeys(split_id(each)[0] for each in cases)))
        self._owed_scouts = min(len(self._waiting), _OWED_SCOUTS)
        self._streams = [_Stream(0, _SCOUTS, None, iter(()))]
        self._clock, self._until, self._running = 0.0, 0.0, 0
        self._ways: set[Hashable] = set()
        self._subjects: set[Hashable] = set()
        self._tried: set[tuple[str, ...]] = set()
        self._fatal: set[tuple[str, str]] = set()
        self._dull: dict[str, set[str]] = {}  # For a case, the edits that are no use in a pair.
        self._owed, self._scouts_at_once = 0, 2
        self.scouted, self.count, self.seconds = 0, 0, 0.0
        self.entered: Counter[str] = Counter()  # How many scripts ran each changed function.
        self.judged = Reached()  # By scripts that the base has an answer to.
        self.ran = Reached()
        self.promising: list[str] = []  # The cases whose own calls took a new way.
        self.differing: list[Trial] = []

    @property
    def is_exhausted(self) -> bool:
        return not self._streams

    @property
    def is_complete(self) -> bool:
        """Whether the first cases have run, and the single edits of each that took a new way."""
        return self.scouted >= self._owed_scouts and not self._owed

    def run_for(self, seconds: float) -> None:
        started = time.monotonic()
        self._until, self._running = started + seconds, 0
        try:
            self._fill()
            self._tested.pool.drain()
        finally:
            self.seconds += time.monotonic() - started

    def _fill(self) -> None:
        most = max(self._tested.pool.limits.jobs, 2)
        while self._streams and self._running < most and time.monotonic() < self._until:
            stream = heapq.heappop(self._streams)
            self._clock, self._running = stream.turn, self._running + 1
            if stream.root is None:
                self._scout(stream)
            else:
                self._step(stream, stream.root)

    def _resume(self, stream: _Stream, spent: float, *, has_more: bool) -> None:
        self._running -= 1
        if has_more:
            stream.turn += max(spent, 1e-3) / stream.share
            heapq.heappush(self._streams, stream)
        else:
            self._owed -= stream.is_owed
        self._fill()

    def _scout(self, stream: _Stream) -> None:
        count = min(self._scouts_at_once, len(self._waiting))
        cases = [self._waiting.pop() for _ in range(count)]

        def on_tested(scripts: list[Script | None]) -> None:
            cut = [c for c, s in zip(cases, scripts, strict=True) if s is None or s.raised]
            if cut:  # The base may get further.
                self._base.record(self._sources, cut, self._seed, lambda more: run(scripts + more))
            else:
                run(scripts)

        def run(scripts: list[Script | None]) -> None:
            longest = trials.longest(scripts)
            self._try([(longest[c], ()) for c in cases if c in longest], None, done)

        def done(found: list[Trial]) -> None:
            self.scouted += len(cases)
            for trial in found:
                self._open_case(trial)
            spent = sum(2 * trial.now.seconds + trial.before.seconds for trial in found)
            fitting = int(2 * _TASK_SECONDS * count / (spent or _TASK_SECONDS))
            self._scouts_at_once = min(max(fitting, 1), _MOST_SCOUTS)
            self._resume(stream, spent or 0.01 * count, has_more=bool(self._waiting))

        self._tested.record(self._sources, cases, self._seed, on_tested)

    def _step(self, stream: _Stream, root: Trial) -> None:
        batch: list[_Planned] = []
        cost, has_more = 0.0, False
        for script, edits in stream.planned:
            key = (script.case, *(script.edits if script.life else sorted(script.edits)))
            if key in self._tried or (script.subject, edits[-1].label) in self._fatal:
                continue
            self._tried.add(key)
            batch.append((script, edits))
            cost += _seconds(root, edits)
            if has_more := cost > _TASK_SECONDS or len(batch) == _MOST_IN_A_TASK:
                break

        def done(found: list[Trial]) -> None:
            for trial in found:
                self._learn(trial, root)
            spent = sum(trial.now.seconds + trial.before.seconds for trial in found)
            self._resume(stream, spent, has_more=has_more)

        self._try(batch, root, done)

    def _try(
        self, batch: Sequence[_Planned], root: Trial | None, then: Callable[[list[Trial]], None]
    ) -> None:
        programs = [
            trials.program(script, _patience(root, edits) if root else trials.PATIENCE)
            for script, edits in batch
        ]
        sides: dict[Place, list[Answer]] = {}

        def answered(place: Place, answers: list[Answer]) -> None:
            sides[place] = answers
            if len(sides) == 2:
                rows = zip(batch, programs, sides[self._base], sides[self._tested], strict=True)
                then([self._trial(*row, root) for row in rows])

        for place in (self._base, self._tested):
            place.submit(programs, lambda answers, place=place: answered(place, answers))  # type: ignore[misc]

    def _trial(
        self, planned: _Planned, program: Program, before: Answer, now: Answer, root: Trial | None
    ) -> Trial:
        script, edits = planned
        sides = self._watch.on_base(before.arcs), self._watch.on_tested(now.arcs)
        reached = sides[0] + sides[1]
        found = next(differences(before, now, trials.dtypes_of(program)), None)
        if before.raised and before.raised.lacks_api:  # What is new has no behaviour to change.
            found = None
        # Which of two errors meets a nonsensical call matters only if the change is to that error.
        if found and found.kind == "refusal" and not any(each.raises for each in reached.spots):
            found = None
        trial = Trial(
            script, edits, root.own if root else script, program, before, now, reached, found
        )
        self.count += 1
        self.entered.update(reached.functions)
        self.ran += Reached(spots=reached.spots)
        if found or not before.raised:
            self.judged += Reached(spots=reached.spots)
        elif now.raised and now.raised.on_purpose:
            self.judged += Reached(spots=frozenset(each for each in reached.spots if each.raises))
        if found:
            self.differing.append(trial)
        return trial

    def _is_new(self, trial: Trial) -> bool:
        is_new = not trial.reached.ways <= self._ways
        self._ways |= trial.reached.ways
        return is_new

    def _open_case(self, trial: Trial) -> None:
        if self._named:
            labels = (edits for case, edits in self._named if case == trial.script.case)
            made = [applied(trial.script, each, self.backend) for each in labels]
            self._open(trial, _NEW_WAY, ((script, (*e,)) for script, e in made), is_owed=True)
            return
        grid, has_answer = (
            grid_name(trial.script.case),
            not (trial.before.raised and trial.now.raised),
        )
        marks = [(trial.script.subject, trial.reached.ways, has_answer), (grid, has_answer)]
        is_first = not self._subjects.issuperset(marks)
        self._subjects.update(marks)
        if not trial.reached.functions:  # Its cell builds a symbolic model, as its script does not.
            self._open(trial, _SCOUTS, self._symbolic(trial))
        if is_new := self._is_new(trial):
            self.promising.append(trial.script.case)
        # Many subjects run a common function in the same way, and each counts for less.
        crowd = 1 + len(self._subjects) / 20
        share = _NEW_WAY if is_new else (_NEW_SUBJECT if is_first else _ANY) / crowd
        share *= 1 if trial.reached.spots else 0.5 if trial.reached.functions else 0.1
        share *= 1 if has_answer else 0.1
        # Where the case itself differs, its neighbours would say the same again.
        share *= 0.05 if trial.difference else 1
        is_owed = is_new and bool(trial.reached.spots) and not trial.difference
        self._open(trial, share, self._singles(trial, dear=False), is_owed=is_owed)
        self._open(trial, share / 2, self._singles(trial, dear=True), later=0.5)
        self._open(trial, share / 2, self._pairs(trial), later=1)
        self._open(trial, share / 2, self._extremes(trial), later=_HANGS_LATER)

    def _learn(self, trial: Trial, root: Trial) -> None:
        raised = [side.raised for side in (trial.before, trial.now) if side.raised]
        if any(each.fatal for each in raised):
            self._fatal.add((trial.script.subject, trial.edits[-1].label))
        self._aim.note(root.script, trial.edits[-1], bool(trial.reached.functions), not raised)
        if len(trial.edits) > 1 or self._named:
            return
        if trial.difference or len(raised) == 2:
            self._dull.setdefault(trial.script.case, set()).add(trial.edits[0].label)
        if self._is_new(trial) and not trial.difference:
            share = _NEW_WAY * (1 if trial.reached.spots else 0.5) * (0.2 if raised else 1)
            self._open(root, share, self._beyond(trial))

    def _open(
        self,
        root: Trial,
        share: float,
        planned: Iterator[_Planned],
        *,
        is_owed: bool = False,
        later: float = 0,
    ) -> None:
        self._owed += is_owed
        turn = self._clock + (later + _TASK_SECONDS / 2) / share
        heapq.heappush(self._streams, _Stream(turn, share, root, planned, is_owed))

    def _singles(self, trial: Trial, *, dear: bool) -> Iterator[_Planned]:
        edits = [e for e in self._aim.edits(trial.script) if self._aim.is_dear(e) == dear]
        for edit in self._aim.in_turn(trial.script, edits):
            yield edit.apply(trial.script), (edit,)

    def _symbolic(self, trial: Trial) -> Iterator[_Planned]:
        if edit := find(trial.script, "in:dynamic", self.backend):
            yield edit.apply(trial.script), (edit,)

    def _extremes(self, trial: Trial) -> Iterator[_Planned]:
        for edit in filter(may_hang, edits_of(trial.script, self.backend)):
            yield edit.apply(trial.script), (edit,)

    def _beyond(self, trial: Trial) -> Iterator[_Planned]:
        """A second edit on one that took a new way. A model's life is tried in both orders."""
        (first,) = trial.edits
        for edit in self._aim.in_turn(trial.script, self._aim.edits(trial.script)):
            yield edit.apply(trial.script), (first, edit)
            if first.target == edit.target == "then":
                yield from self._both(trial.own, edit.label, first.label)

    def _pairs(self, trial: Trial) -> Iterator[_Planned]:
        """An edit of everything at once, or of the context, pairs well with any other."""
        rng, edits = random.Random(trial.script.id), self._aim.edits(trial.script)
        dull = self._dull.get(trial.script.case, set())

        def delay(pair: tuple[Edit, Edit]) -> float:
            wide = sum(edit.target in ("all", "in", "with") for edit in pair)
            useless = sum(edit.label in dull for edit in pair)
            return rng.random() * max(e.cost for e in pair) ** 0.5 * 10**useless / 4**wide

        pairs = [(a, b) for a, b in itertools.combinations(edits[:200], 2) if a.label != b.label]
        for a, b in sorted(pairs, key=delay):
            if a.target != b.target or "=" not in a.label:
                yield from self._both(trial.script, a.label, b.label, a)

    def _both(
        self, script: Script, first: str, second: str, known: Edit | None = None
    ) -> Iterator[_Planned]:
        a = known or find(script, first, self.backend)
        if a and (b := find(once := a.apply(script), second, self.backend)):
            yield b.apply(once), (a, b)


def _seconds(root: Trial, edits: Sequence[Edit]) -> float:
    """A guess. JAX compiles each new shape, so the time of a first run is the one to go by."""
    plain = max(min(root.before.seconds, root.now.seconds, 2), 0.001)
    return plain + 0.003 * sum(edit.cost - 1 for edit in edits)


def _patience(root: Trial, edits: Sequence[Edit]) -> float:
    return min(max(_LEAST_PATIENCE, _PATIENCE_FACTOR * _seconds(root, edits)), trials.PATIENCE)
