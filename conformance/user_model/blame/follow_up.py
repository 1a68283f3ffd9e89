"""Finds the layers behind each failure of a user's model, and their known cause."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...cases.case_info import CaseInfo
from ...execute import plan
from ...execute.pool import Job
from ...execute.single_cells import scratch_store
from ...execute.suite import Setup, Suite
from ...ledger.entries import Ledger
from ...paths import Role, Runner, role_of
from ...records.verdicts import Result
from ...tasks import Resolve
from ..profile import ModelProfile
from ..report import Blamed, in_short
from ..sources import PARTS, layer_cuts
from ..tasks import CutLayers, FindReloadDifference
from .known_cause import known_cause
from .known_op import known_ops
from .layer_graph import LayerGraph
from .search import Culprit, Tried, blame


def resolve(setup: Setup, profile: ModelProfile, names: Sequence[str]) -> dict[str, CaseInfo]:
    jobs = [
        Job(profile.backend, "questions", Resolve(setup.sources, name, setup.edit))
        for name in names
    ]
    answers = zip(names, setup.pool.gather(jobs), strict=True)
    return {name: case for name, case in answers if isinstance(case, CaseInfo)}


def run_cells(setup: Setup, profile: ModelProfile, asked: Sequence[tuple[str, Runner]]) -> Tried:
    cases = resolve(setup, profile, list(dict.fromkeys(name for name, _ in asked)))
    cells = [(cases[n], r) for n, r in asked if n in cases and plan.applies(cases[n], r)]
    witnessed = any(runner.role is Role.REFERENCE for _, runner in cells)
    with scratch_store(setup) as store:
        results = Suite(
            replace(setup, trivial_models_from=math.inf, witnessed=witnessed), store
        ).run(cells)
    return {(result.case, result.runner): (cases[result.case], result) for result in results}


def find_layers(
    setup: Setup, profile: ModelProfile, failed: Sequence[Result], causes: Ledger
) -> dict[str, list[Blamed]]:
    """The layers to blame, for each failed runner."""
    (folder,) = (source.folder for source in setup.sources)
    case = max(result.case for result in failed)  # With seeded weights, if those failed.
    job = Job(profile.backend, "questions", CutLayers(folder, case, setup.seed), alone=True)
    (graph,) = setup.pool.gather([job])
    if not isinstance(graph, LayerGraph):
        return {}
    parts = replace(setup, sources=(layer_cuts(Path(folder, PARTS)),))
    culprits = blame(graph, failed, functools.partial(run_cells, parts, profile))

    def unexplained(result: Result) -> Blamed:
        found = None
        if role_of(result.runner) is Role.RELOAD:
            task, backend = FindReloadDifference(folder, result.case, setup.seed), result.backend
            (found,) = setup.pool.gather([Job(backend, "questions", task, alone=True)])
        name, kind = found if isinstance(found, tuple) else (graph.name, "the model as a whole")
        ops = known_ops(causes, graph.ops, result.runner, result.findings[0])
        return Blamed([name], kind, False, "", result.case, ops=ops)

    found = {runner: _summarise(each, causes) for runner, each in culprits.items()}
    for result in (r for r in failed if not any(each.explains for each in found[r.runner])):
        found[result.runner].insert(0, unexplained(result))
    return found


def _summarise(culprits: list[Culprit], causes: Ledger) -> list[Blamed]:
    groups: dict[tuple[object, ...], Blamed] = {}
    for culprit in sorted(culprits, key=lambda each: not each.explains):
        calls, cause = culprit.subgraph.calls, known_cause(causes, culprit)
        kind = " + ".join(dict.fromkeys(call.kind for call in calls))
        detail = f"{culprit.finding.verdict}: {in_short(culprit.finding)}"
        first = Blamed([], kind, len(calls) > 1, detail, culprit.case.id, cause, culprit.explains)
        called = {op: line for call in calls for op, line in call.ops.items()}
        if ops := known_ops(causes, called, culprit.result.runner, culprit.finding):
            first = replace(first, ops=ops, cause=None)  # The op's cause says more than a guess.
        layers = groups.setdefault((kind, cause, len(calls), culprit.explains), first).layers
        layers += [call.name for call in calls if call.name not in layers]
    return list(groups.values())
