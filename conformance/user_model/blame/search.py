"""Finds the layers behind a failure of the whole model, by running each alone on its own inputs."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...cases.case_info import CaseInfo
from ...judge.causes import same_failure
from ...paths import Runner
from ...records.error_text import missing_operator
from ...records.verdicts import SILENT, Finding, Result
from .layer_graph import LayerGraph
from .subgraph import Subgraph

Tried = dict[tuple[str, str], tuple[CaseInfo, Result]]  # By case and runner.
Run = Callable[[Sequence[tuple[str, Runner]]], Tried]  # It leaves out cells that do not exist.


@dataclass(frozen=True)
class Culprit:
    subgraph: Subgraph
    case: CaseInfo  # Its own, or that of a call just like it.
    result: Result
    finding: Finding
    explains: bool = True  # Otherwise it has a fault of its own, which the model's error hides.


def blame(graph: LayerGraph, failed: Sequence[Result], run: Run) -> dict[str, list[Culprit]]:
    """The layers that fail by themselves as the whole model does, for each failed runner."""
    singles = [Subgraph(graph, at) for at in range(len(graph.calls))]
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
        places = {culprit.subgraph.at for culprit in culprits}
        culprits = [c for c in culprits if places.isdisjoint(c.subgraph.calls[0].holds)]
        if not any(culprit.explains for culprit in culprits):
            culprits = [*_neighbours(graph, whole, run), *culprits]
        found[whole.runner] = culprits
    return found


def _guilty(whole: Result, subgraph: Subgraph, case: CaseInfo, result: Result) -> Culprit | None:
    findings = [f for f in result.failures if _explains(whole, subgraph, f)]
    lacking = {missing_operator(finding.error) for finding in whole.failures}
    explains = whole.verdict == "unsupported" or any(
        missing_operator(finding.error) in (None, *lacking) for finding in findings
    )
    # An error stops at the first faulty layer, and hides those behind it. But some exporters fail
    # on any model with several inputs, which a call may have only because it was cut out.
    stands_alone = subgraph.calls[0].fits_one and len(subgraph.inputs) == 1
    if stands_alone and any(f.sizes is None for f in whole.failures):
        findings += [f for f in result.failures if f.stage != "build" and not f.follows]
    if whole.verdict == "unsupported":
        findings = [f for f in result.findings if f.verdict == "unsupported"]
    return Culprit(subgraph, case, result, findings[0], explains) if findings else None


def _explains(whole: Result, subgraph: Subgraph, finding: Finding) -> bool:
    """Whether a part's failure is the one that the whole model has.

    A call that is cut out is traced at other sizes, and can fail in ways that the model never does.
    """
    rows = zip(subgraph.graph.sizes, subgraph.sizes, strict=True)
    meant = [outer for outer, inner in rows if inner == finding.sizes]
    for seen in whole.findings:
        if seen.sizes is None or finding.sizes is None:
            if seen.error and same_failure(seen, finding, across_models=True):
                return True
        elif seen.sizes in meant and _kind(seen) == _kind(finding):
            return True
    return False


def _kind(finding: Finding) -> str:
    """A wrong shape within a model makes a later layer raise, or gives wrong values."""
    if finding.verdict in SILENT[2:] or finding.verdict == "inconclusive":
        return finding.verdict
    return "outputs"


def _neighbours(graph: LayerGraph, whole: Result, run: Run) -> list[Culprit]:
    """The shortest subgraph that fails: first its end is moved in, and then its start."""
    runner, count = Runner.parse(whole.runner), sum(not call.holds for call in graph.calls)

    def tried(first: int, last: int) -> Culprit | None:
        subgraph = Subgraph(graph, first, last - first)
        cell = (
            run([(subgraph.id, runner)]).get((subgraph.id, whole.runner))
            if subgraph.outputs
            else None
        )
        same = [f for f in cell[1].failures if _explains(whole, subgraph, f)] if cell else []
        return Culprit(subgraph, *cell, same[0]) if cell and same else None

    if count < 2 or not tried(0, count - 1):
        return []
    last = bisect.bisect_left(range(count - 1), True, key=lambda end: bool(tried(0, end)))
    first = bisect.bisect_left(range(1, last + 1), True, key=lambda start: not tried(start, last))
    return [culprit] if (culprit := tried(first, last)) else []
