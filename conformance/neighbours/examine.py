"""Confirms the differences that a search has found, and tells regressions from fixes."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..cases.case_files import CaseSource
from ..changes.watch import Watch
from . import references, trials
from .answers import Difference, differences
from .references import References
from .search import Search, Trial
from .tasks import Answer
from .trials import Place

Verdict = Literal["regression", "change", "fix"]
_AT_ONCE, _MOST_OF_A_KIND = 12, 60


@dataclass(frozen=True)
class Finding:
    trial: Trial
    backend: str
    difference: Difference
    verdict: Verdict
    vouched_by: tuple[str, ...]
    function: str  # The changed function that is most particular to it.

    @property
    def size(self) -> tuple[int, ...]:
        script, edits = self.trial.script, self.trial.edits
        values = sum(array.values.size for array in script.arrays.values())
        return len(edits), sum(edit.wild for edit in edits), len(script.steps), values


class Examiner:
    def __init__(
        self, places: tuple[Place, Place], sources: tuple[CaseSource, ...], seed: int, watch: Watch
    ) -> None:
        self._base, self._tested = places
        self._sources, self._seed, self._watch = sources, seed, watch
        self.examined: set[Trial] = set()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._settled: set[tuple[str, str]] = set()  # A regression needs no second example.
        self._entered: Counter[str] = Counter()
        self.findings: list[Finding] = []

    def waiting(self, search: Search, *, urgent: bool = False) -> list[Trial]:
        """The next ones to examine. Those of a kind that has not been seen at all are `urgent`."""
        kinds: dict[tuple[str, str], list[Trial]] = defaultdict(list)
        self._entered = search.entered
        for trial in (each for each in search.differing if each not in self.examined):
            kinds[self._kind(trial)].append(trial)
        chosen = []
        for kind, same in kinds.items():
            done = self._counts[kind]
            if kind not in self._settled and done < (1 if urgent else _MOST_OF_A_KIND):
                chosen.append(_varied(same)[:_AT_ONCE])
        in_turn = [trial for row in itertools.zip_longest(*chosen) for trial in row if trial]
        return in_turn[: 4 * _AT_ONCE]

    def function_of(self, trial: Trial) -> str:
        functions = {spot.function for spot in trial.reached.spots} or trial.reached.functions
        return min(functions, key=lambda name: (self._entered[name], name), default="")

    def _kind(self, trial: Trial) -> tuple[str, str]:
        assert trial.difference is not None
        return trial.difference.kind, self.function_of(trial) or trial.script.subject

    def examine(self, batch: Sequence[Trial]) -> None:
        """Each runs again in fresh processes, twice on each side, since chance may decide it."""
        programs = [replace(trial.program, seconds=trials.PATIENCE) for trial in batch]
        moved = [references.moved(p, t.before) for p, t in zip(programs, batch, strict=True)]
        backend = self._tested.backend
        plainer = [
            list(map(trials.program, references.plainer(t.own, t.edits, backend))) for t in batch
        ]
        more = [each for row in (*plainer, *moved) for each in row]
        asked = [(self._base, [*programs[::-1], *more]), (self._tested, [*programs[::-1], *more])]
        base, tested = (iter(answers) for answers in trials.gather(asked, fresh=True))
        again = [[next(side) for _ in batch][::-1] for side in (base, tested)]
        own = [[(next(base), next(tested)) for _ in row] for row in plainer]
        nudged = [[(next(base), next(tested)) for _ in row] for row in moved]
        held = []
        for trial, before, now, pairs, moves in zip(batch, *again, own, nudged, strict=True):
            text = trials.dtypes_of(trial.program)
            before = references.with_spreads(before, [pair[0] for pair in moves])
            now = references.with_spreads(now, [pair[1] for pair in moves])
            unsteady = {
                d.part
                for a, b in ((trial.before, before), (trial.now, now))
                for d in differences(a, b, text)
            }
            found = [d for d in differences(before, now, text) if d.part not in unsteady]
            if found and "" not in unsteady:
                # The plainer call is a reference only if the change has left it alone.
                steady = [a for a, b in pairs if not any(differences(a, b, text))]
                known = References(trial.script, text, backend, steady)
                held.append((replace(trial, before=before, now=now, difference=found[0]), known))
        self._consult(held)
        for trial in batch:
            self.examined.add(trial)
            self._counts[self._kind(trial)] += 1
        for trial, known in held:
            self.findings.append(finding := self._judge(trial, known))
            if finding.verdict == "regression":
                self._settled.add(self._kind(trial))

    def _consult(self, held: Sequence[tuple[Trial, References]]) -> None:
        for trial, known in held:
            answer = trial.now if trial.before.raised else trial.before
            references.ask_formula(
                self._tested, self._sources, self._seed, trial.edits, answer, known
            )
        # Code that all backends share cannot be put to their vote.
        own = f"backend/{self._tested.backend}/"
        voted = [
            (t, k) for t, k in held if self.function_of(t).startswith(own) and not t.script.random
        ]

        def note(backend: str, answers: list[Answer]) -> None:
            for (_, known), answer in zip(voted, answers, strict=True):
                if not self._watch.on_tested(answer.arcs).functions:
                    known.witnesses[backend] = answer

        for backend in references.witnesses(self._tested.backend):
            programs = [replace(trial.program, seconds=trials.PATIENCE) for trial, _ in voted]
            Place(self._tested.pool, backend).submit(programs, lambda a, b=backend: note(b, a))  # type: ignore[misc]
        self._tested.pool.drain()

    def _judge(self, trial: Trial, known: References) -> Finding:
        assert trial.difference is not None
        before, now = (known.vouching(a, trial.difference.part) for a in (trial.before, trial.now))
        # A change may begin to refuse nonsense, whatever others make of it.
        is_odd = not all(edit.keeps for edit in trial.edits)
        is_refusal = is_odd and bool(trial.now.raised and trial.now.raised.on_purpose)
        verdict: Verdict = "change"
        if bool(before) != bool(now) and not is_refusal:
            verdict = "regression" if before else "fix"
        by = tuple(before or now) if verdict != "change" else ()
        backend, function = self._tested.backend, self.function_of(trial)
        return Finding(trial, backend, trial.difference, verdict, by, function)


def _varied(same: Sequence[Trial]) -> list[Trial]:
    """Small and tame ones first, and one of each edit before a second of any."""
    turns: Counter[tuple[str, ...]] = Counter()

    def turn(trial: Trial) -> int:
        turns[trial.script.edits] += 1
        return turns[trial.script.edits]

    def size(trial: Trial) -> tuple[int, ...]:
        edits = trial.edits
        return len(edits), sum(not e.keeps for e in edits), sum(e.wild for e in edits)

    return sorted(sorted(same, key=size), key=turn)
