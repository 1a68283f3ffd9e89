"""Judges neighbours on one Keras, where there is no base to compare with."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..cases.case_files import CaseSource
from . import references, trials
from .answers import Difference, compare, declared, differences, fits
from .edits import Edit
from .references import References
from .script import Script
from .tasks import Answer, Program
from .trials import Place

_OTHER_SEED = "keras.utils.set_random_seed(1)\n"


@dataclass(frozen=True)
class Candidate:
    own: Script
    script: Script
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Judgement:
    """With no `against`, nothing could say what the answer should be."""

    candidate: Candidate
    answer: Answer
    against: str = ""
    expected: Answer = field(default_factory=Answer)
    difference: Difference | None = None

    @property
    def is_silent_fault(self) -> bool:
        return self.difference is not None and self.difference.kind != "raises"


class Faults:
    def __init__(self, place: Place, sources: tuple[CaseSource, ...], seed: int) -> None:
        self.place, self._sources, self._seed = place, sources, seed

    def judge(
        self, batch: Sequence[Candidate], seconds: float = trials.PATIENCE
    ) -> list[Judgement]:
        backend = self.place.backend
        plainer = [references.plainer(c.own, c.edits, backend)[-1:] for c in batch]
        scripts = [*(c.script for c in batch), *(each for row in plainer for each in row)]
        (answers,) = trials.gather([(self.place, [trials.program(s, seconds) for s in scripts])])
        others, found = iter(answers[len(batch) :]), []
        known = [
            References(c.script, trials.dtypes_of(trials.program(c.script)), backend) for c in batch
        ]
        for candidate, answer, each in zip(batch, answers, known, strict=False):
            if not all(edit.keeps for edit in candidate.edits) and not answer.raised:
                references.ask_formula(
                    self.place, self._sources, self._seed, candidate.edits, answer, each
                )
        self.place.pool.drain()
        for candidate, answer, row, each in zip(batch, answers, plainer, known, strict=False):
            if row:
                judgement = self._by_plainer(candidate, answer, row[0], next(others))
                is_sound = not judgement.is_silent_fault or self._is_legal(judgement, each)
                found.append(judgement if is_sound else Judgement(candidate, answer))
            else:
                found.append(self._by_vote(candidate, answer, each))
        return found

    def _by_plainer(
        self, candidate: Candidate, answer: Answer, plainer: Script, expected: Answer
    ) -> Judgement:
        if expected.raised or plainer.random or plainer.training:
            return Judgement(candidate, answer)
        program, against = trials.program(plainer), references.PLAINER
        if self._departure(candidate, expected, answer):
            script = candidate.script
            # A context or a life calls the model more often, or outside training.
            if (script.context or script.life) and not self._repeats(program, expected):
                return Judgement(candidate, answer)
            expected = self._steady(self.place, program, expected)
        if not references.results(expected):
            return Judgement(candidate, answer)
        return Judgement(
            candidate, answer, against, expected, self._departure(candidate, expected, answer)
        )

    def _by_vote(self, candidate: Candidate, answer: Answer, known: References) -> Judgement:
        """A formula was not written for this call, so it counts only if two backends follow it."""
        if not known.formula or known.vouching(answer, ""):
            return Judgement(candidate, answer, "the formula" if known.formula else "")
        program = trials.program(candidate.script)
        places = [Place(self.place.pool, each) for each in references.witnesses(self.place.backend)]
        votes = [each[0] for each in trials.gather([(place, [program]) for place in places])]
        if len(votes) < 2 or not all(known.vouching(vote, "") for vote in votes):
            return Judgement(candidate, answer)
        expected = self._steady(places[0], program, votes[0])
        against = f"the formula, {' and '.join(place.backend for place in places)}"
        return Judgement(
            candidate, answer, against, expected, self._departure(candidate, expected, answer)
        )

    def _is_legal(self, judgement: Judgement, known: References) -> bool:
        """An edit that may matter may make nonsense of a call, unless the formula still holds."""
        edits, expected = judgement.candidate.edits, judgement.expected
        if all(edit.keeps for edit in edits):
            return True
        references.ask_formula(self.place, self._sources, self._seed, edits, expected, known)
        self.place.pool.drain()
        return bool(known.vouching(expected, ""))

    def _repeats(self, program: Program, answer: Answer) -> bool:
        """Whether its last call gives the same again, as one that draws or has a state does not."""
        last = program.text.rpartition("\n")[2]
        ((again,),) = trials.gather(
            [(self.place, [replace(program, text=f"{program.text}\n{last}")])]
        )
        return not any(differences(answer, again, trials.dtypes_of(program)))

    def _steady(self, place: Place, program: Program, answer: Answer) -> Answer:
        """The answer with its spreads, and without what depends on the global seed."""
        reseeded = replace(program, text=_OTHER_SEED + program.text)
        ((other, *moved),) = trials.gather(
            [(place, [reseeded, *references.moved(program, answer)])]
        )
        drawn = {each.part for each in differences(answer, other, trials.dtypes_of(program))}
        outputs = references.with_spreads(answer, moved).outputs
        return replace(answer, outputs={p: each for p, each in outputs.items() if p not in drawn})

    def _departure(
        self, candidate: Candidate, expected: Answer, answer: Answer
    ) -> Difference | None:
        """Only values and shapes count. A NumPy number may well change a dtype."""
        if answer.raised:
            return Difference("raises", "", "it answers", f"it raises {answer.raised}")
        text = trials.dtypes_of(trials.program(candidate.script))
        for part in references.results(answer):
            if (right := references.counterpart(expected, part)) is None:
                continue
            if spec := answer.specs.get(part):
                if not fits(spec, right, None):
                    return Difference(
                        "inference", part, f"of shape {right.values.shape}", declared(spec)
                    )
            elif found := compare(right, answer.outputs[part], text, dtypes=False):
                return replace(found, part=part)
        return None
