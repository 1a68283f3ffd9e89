"""Makes a neighbour smaller, for as long as it shows the same kind of difference."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence

from ..errors import UsageError
from .edits import applied, edits_of
from .faults import Candidate

_SIMPLER = re.compile(r".*:(default|dropped|\w*axis\d*_(1|shorter))")
# For each candidate, whether it still shows the difference.
Shows = Callable[[Sequence[Candidate]], list[bool]]


def fewest_edits(candidate: Candidate, backend: str, shows: Shows) -> Candidate:
    plainer = []
    for dropped in candidate.edits:
        labels = [edit.label for edit in candidate.edits if edit is not dropped]
        with contextlib.suppress(UsageError):  # The other edit may need this one.
            script, edits = applied(candidate.own, labels, backend)
            plainer.append(Candidate(candidate.own, script, tuple(edits)))
    kept = [each for each, does in zip(plainer, shows(plainer), strict=True) if does]
    return fewest_edits(kept[0], backend, shows) if kept else candidate


def shrink(candidate: Candidate, backend: str, shows: Shows, seconds: float) -> Candidate:
    """What is cut is the case's own script, so that the edits, and the id, stay as they are."""
    deadline = time.monotonic() + seconds
    candidate = fewest_edits(candidate, backend, shows)
    while time.monotonic() < deadline:
        smaller = list(_smaller(candidate, backend))
        kept = [each for each, does in zip(smaller, shows(smaller), strict=True) if does]
        if not kept:
            break
        candidate = min(kept, key=_size)
    return candidate


def _smaller(candidate: Candidate, backend: str) -> Iterator[Candidate]:
    own, labels = candidate.own, [edit.label for edit in candidate.edits]
    cuts = [edit.change(own) for edit in edits_of(own, backend) if _SIMPLER.fullmatch(edit.label)]
    if own.inputs is None:
        cuts += [own.with_step(step) for step in own.steps if len(own.steps) > 1]
    for cut in cuts:
        names = {step.name for step in own.steps} - {step.name for step in cut.steps}
        if not any(names & step.mentions for step in cut.steps):
            with contextlib.suppress(UsageError):  # An edit may have lost its target.
                script, edits = applied(cut := cut.pruned(), labels, backend)
                if _size(found := Candidate(cut, script, tuple(edits))) < _size(candidate):
                    yield found


def _size(candidate: Candidate) -> tuple[int, int]:
    script = candidate.script
    values = sum(array.values.size for array in script.arrays.values())
    return sum(1 + len(step.given) for step in script.steps), values
