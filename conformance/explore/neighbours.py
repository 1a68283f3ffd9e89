"""Looks for silent faults among the neighbours of the cases, on one Keras."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import packages
from ..cases.case_info import CaseInfo
from ..cases.ids import matches
from ..execute.suite import Setup
from ..neighbours import argument_edits, claims, repro
from ..neighbours.edits import Edit, edits_of
from ..neighbours.faults import Candidate, Faults, Judgement
from ..neighbours.script import Script
from ..neighbours.tensor_edits import DTYPES
from ..neighbours.trials import Place
from ..paths import all_paths, reference_of
from ..records.verdicts import WRONG_OUTPUTS

_CASES, _EDITS = 6, 25  # In one batch, and for each of its cases.
_DEAREST, _SECONDS, _SHRINK_SECONDS = 40, 5, 15


@dataclass(frozen=True)
class Found:
    claim: repro.Claim
    folder: Path
    doubt: str | None  # Why its repro does not hold, if it does not.


class NeighbourSearch:
    def __init__(
        self, setup: Setup, cases: Sequence[CaseInfo], backends: Sequence[str], out: Path
    ) -> None:
        self._setup, self._backends, self._out = setup, backends, out
        self._rng, self._batches = random.Random(setup.seed), 0
        self._grids: dict[str, list[CaseInfo]] = {}
        for case in (each for each in cases if not (each.deep or each.random or each.variant)):
            self._grids.setdefault(case.grid, []).append(case)
        # A case checks only a property of these ops' results, and its script has them as they are.
        self._open_ops = {case.grid.rpartition("/")[2] for case in cases if case.has_many_answers}
        self._open_ops |= {"empty", "empty_like"}
        self._seen: set[tuple[str, str]] = set()
        self.tally: Counter[str] = Counter()
        self.found: list[Found] = []

    def batch(self) -> Iterator[Found]:
        """The backends take turns."""
        setup, backend = self._setup, self._backends[self._batches % len(self._backends)]
        self._batches += 1
        faults = Faults(Place(setup.pool, backend), setup.sources, setup.seed)
        grids = self._rng.sample(sorted(self._grids), min(_CASES, len(self._grids)))
        cases = [self._rng.choice(self._grids[grid]) for grid in grids]
        clean = [case.id for case in cases if not self._is_listed(case, backend)]
        scripts: list[Script | None] = []
        faults.place.record(setup.sources, clean, setup.seed, scripts.extend)
        setup.pool.drain()
        candidates = [c for s in scripts if s and self._is_fit(s) for c in self._draw(s, backend)]
        for judgement in faults.judge(candidates, _SECONDS):
            if not judgement.is_silent_fault:
                is_judged = judgement.against and not judgement.difference
                self.tally["pass" if is_judged else "not judged"] += 1
            else:
                yield from self._triage(faults, judgement)

    def _is_fit(self, script: Script) -> bool:
        return not script.raised and self._open_ops.isdisjoint(step.title for step in script.steps)

    def _draw(self, own: Script, backend: str) -> Iterator[Candidate]:
        """A formula says nothing of dtypes, and nothing is promised of wild values or spellings.

        An op may need an axis that its case leaves static, as `squeeze` does.
        """
        rng = random.Random(f"{self._setup.seed} {own.case} {self._batches}")

        def tame(script: Script) -> list[Edit]:
            left_out = {"in:unknown", *argument_edits.in_capitals(script)}
            return [
                e
                for e in edits_of(script, backend)
                if not (e.wild or _retypes(e) or e.cost > _DEAREST or e.label in left_out)
            ]

        singles = tame(own)
        for first in rng.sample(singles, min(_EDITS, len(singles))):
            script = first.apply(own)
            keeping = [edit for edit in tame(script) if edit.keeps] if not first.keeps else []
            if keeping and rng.random() < 0.5:
                second = rng.choice(keeping)
                yield Candidate(own, second.apply(script), (first, second))
            else:
                yield Candidate(own, script, (first,))

    def _is_listed(self, case: CaseInfo, backend: str) -> bool:
        """Whether Keras itself is known to be silently wrong somewhere in the case's grid."""
        ledger = self._setup.ledger
        runners = [f"{backend}/{name}" for name, path in all_paths().items() if path.is_keras]
        return any(
            cover.verdict in (*WRONG_OUTPUTS, "wrong_inference")
            and not any("~" in each for each in cover.cases)
            for runner in runners
            for _, cover in ledger.covers_near(runner, case.grid)
        )

    def _is_known(self, script: Script, backend: str) -> bool:
        covers = self._setup.ledger.covers_near(str(reference_of(backend)))
        patterns = (each for _, cover in covers for each in cover.cases if "~" in each)
        return any(matches(pattern, script.id) for pattern in patterns)

    def _triage(self, faults: Faults, judgement: Judgement) -> Iterator[Found]:
        backend, script = faults.place.backend, judgement.candidate.script
        is_known = self._is_known(script, backend)
        self.tally["known" if is_known else "new"] += 1
        if is_known or (script.subject, backend) in self._seen:
            return
        self._seen.add((script.subject, backend))
        claim = claims.shrunk(judgement, faults.judge, backend, _SHRINK_SECONDS)
        folder = self._out / f"n{len(self.found) + 1:02}-{backend}-{claim.difference.kind}"
        pool = self._setup.pool
        doubt = repro.write(claim, folder, pool, None, packages.versions(pool.keras))
        self.found.append(Found(claim, folder, doubt))
        yield self.found[-1]


def _retypes(edit: Edit) -> bool:
    return (
        edit.label.rpartition(":")[2] in DTYPES or edit.target == "with" or "dtype" in edit.target
    )
