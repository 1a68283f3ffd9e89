"""Finds the layers behind a failure of the whole model, by running each alone on its own inputs."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...cases.case_info import CaseInfo
from ...paths import Runner
from ...records.error_text import signature
from ...records.verdicts import SILENT, Finding, Result
from .layer_graph import Anatomy
from .subgraph import Stretch

Tried = dict[tuple[str, str], tuple[CaseInfo, Result]]  # By case and runner.
Run = Callable[[Sequence[tuple[str, Runner]]], Tried]  # It leaves out cells that do not exist.


@dataclass(frozen=True)
class Culprit:
    stretch: Stretch
    case: CaseInfo  # Its own, or that of a piece just like it.
    result: Result
    finding: Finding


def blame(anatomy: Anatomy, failed: Sequence[Result], run: Run) -> dict[str, list[Culprit]]:
    """By runner."""
    singles = [Stretch(anatomy, at) for at in range(len(anatomy.pieces))]
    singles = [single for single in singles if single.inputs and single.outputs]
    firsts = {single.likeness: single for single in reversed(singles)}
    runners = [Runner.parse(whole.runner) for whole in failed]
    tried = run([(single.id, runner) for single in firsts.values() for runner in runners])
    found = {}
    for whole in failed:
        culprits = [
            culprit
            for single in singles
            if (cell := tried.get((firsts[single.likeness].id, whole.runner)))
            and (culprit := _guilty(whole, single, *cell))
        ]
        places = {culprit.stretch.at for culprit in culprits}
        culprits = [c for c in culprits if places.isdisjoint(c.stretch.pieces[0].holds)]
        if not any(_explains(whole, c.stretch, c.finding) for c in culprits):
            culprits = [*_neighbours(anatomy, whole, run), *culprits]
        found[whole.runner] = culprits
    return found


def _guilty(whole: Result, stretch: Stretch, case: CaseInfo, result: Result) -> Culprit | None:
    findings = [f for f in result.failures if _explains(whole, stretch, f)]
    # An error stops at the first faulty layer, and hides those behind it. But some exporters fail
    # on any model with several inputs, which a piece may have only because it was cut out.
    stands_alone = stretch.pieces[0].fits_one and len(stretch.inputs) == 1
    if stands_alone and any(f.sizes is None for f in whole.failures):
        findings += [f for f in result.failures if f.stage != "build" and not f.follows]
    if whole.verdict == "unsupported":
        findings = [f for f in result.findings if f.verdict == "unsupported"]
    return Culprit(stretch, case, result, findings[0]) if findings else None


def _explains(whole: Result, stretch: Stretch, finding: Finding) -> bool:
    """Alone, a piece is traced at other sizes, and can fail in ways that the model never meets."""
    rows = zip(stretch.anatomy.sizes, stretch.sizes, strict=True)
    meant = [outer for outer, inner in rows if inner == finding.sizes]
    for seen in whole.findings:
        if seen.sizes is None or finding.sizes is None:
            if _same_error(seen, finding):
                return True
        elif seen.sizes in meant and _kind(seen) == _kind(finding):
            return True
    return False


def _same_error(first: Finding, second: Finding) -> bool:
    """An exporter's message names the modules around the layer, so the place counts as well."""
    texts, places = (
        {signature(f.error) for f in (first, second)},
        {f.traceback.rpartition("\n")[2] for f in (first, second)},
    )
    kinds = {(f.stage, f.error.partition(":")[0], signature(f.error)[:20]) for f in (first, second)}
    return bool(first.error) and len(kinds) == 1 and 1 in (len(texts), len(places))


def _kind(finding: Finding) -> str:
    """A wrong shape within a model makes a later layer raise, or gives wrong values."""
    if finding.verdict in SILENT[2:] or finding.verdict == "inconclusive":
        return finding.verdict
    return "outputs"


def _neighbours(anatomy: Anatomy, whole: Result, run: Run) -> list[Culprit]:
    """The shortest stretch that fails: first its end is moved in, and then its start."""
    runner, count = Runner.parse(whole.runner), sum(not piece.holds for piece in anatomy.pieces)

    def tried(first: int, last: int) -> Culprit | None:
        stretch = Stretch(anatomy, first, last - first)
        cell = (
            run([(stretch.id, runner)]).get((stretch.id, whole.runner)) if stretch.outputs else None
        )
        same = [f for f in cell[1].failures if _explains(whole, stretch, f)] if cell else []
        return Culprit(stretch, *cell, same[0]) if cell and same else None

    if count < 2 or not tried(0, count - 1):
        return []
    last = bisect.bisect_left(range(count - 1), True, key=lambda end: bool(tried(0, end)))
    first = bisect.bisect_left(range(1, last + 1), True, key=lambda start: not tried(start, last))
    return [culprit] if (culprit := tried(first, last)) else []
