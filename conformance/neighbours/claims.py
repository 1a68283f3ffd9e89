"""From a neighbour's id to the smallest script that shows what is wrong with it."""

from collections.abc import Callable, Sequence

from ..errors import UsageError
from ..execute.suite import Setup
from . import trials
from .answers import differences
from .edits import applied
from .faults import Candidate, Faults, Judgement
from .repro import Claim
from .script import split_id
from .shrink import shrink
from .trials import Place

Judge = Callable[[Sequence[Candidate]], list[Judgement]]


def candidate(place: Place, setup: Setup, neighbour: str, base: Place | None = None) -> Candidate:
    case, labels = split_id(neighbour)
    own = trials.recorded(place, setup.sources, case, setup.seed)
    if base and (own is None or own.raised):  # The base may get further.
        own = trials.longest([own, trials.recorded(base, setup.sources, case, setup.seed)]).get(
            case, own
        )
    if own is None:
        raise UsageError(f"On {place.backend}, {case} makes no call to Keras that could be edited.")
    script, edits = applied(own, labels, place.backend)
    return Candidate(own, script, tuple(edits))


def smallest(
    place: Place, base: Place | None, setup: Setup, neighbour: str, seconds: float
) -> Claim:
    judge = _against(base, place) if base else Faults(place, setup.sources, setup.seed).judge
    (first,) = judge([candidate(place, setup, neighbour, base)])
    if first.difference is None:
        reason = f"agrees with {first.against}" if first.against else "has no reference. Add --run"
        raise UsageError(f"On {place.backend}, {neighbour} {reason}.")
    return shrunk(first, judge, place.backend, seconds)


def shrunk(first: Judgement, judge: Judge, backend: str, seconds: float) -> Claim:
    def symptom(each: Judgement) -> object:
        raised = (answer.raised and answer.raised.type for answer in (each.answer, each.expected))
        return each.difference and each.difference.kind, *raised

    def shows(batch: Sequence[Candidate]) -> list[bool]:
        return [symptom(each) == symptom(first) for each in judge(batch)]

    (last,) = judge([shrink(first.candidate, backend, shows, seconds)])
    last = last if last.difference else first
    assert last.difference is not None
    return Claim(last.candidate.script, backend, last.difference, last.expected, last.against)


def _against(base: Place, tested: Place) -> Judge:
    def judge(batch: Sequence[Candidate]) -> list[Judgement]:
        programs = [trials.program(each.script) for each in batch]
        sides = trials.gather([(base, programs), (tested, programs)])
        return [
            Judgement(
                each,
                now,
                "the base",
                before,
                next(differences(before, now, trials.dtypes_of(p)), None),
            )
            for each, p, before, now in zip(batch, programs, *sides, strict=True)
        ]

    return judge
