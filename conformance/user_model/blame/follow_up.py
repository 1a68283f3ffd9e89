"""What `check` does about each failure: the layers, their known cause, and a way round."""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...cases.case_info import CaseInfo
from ...cases.tensors import BATCH
from ...execute import plan
from ...execute.pool import Job
from ...execute.single_cells import scratch_store
from ...execute.suite import Setup, Suite
from ...explain.repro_parts import Resolve
from ...judge.ledger import Ledger
from ...paths import Runner, path_named
from ...records.verdicts import Result
from ...report.terminal import sizes_text
from ..as_case import PARTS
from ..profile import Study
from ..report import Blamed, Row
from .known_cause import known_cause
from .layer_graph import Anatomy, Dissect, Reload
from .search import Culprit, Tried, blame


def resolve(setup: Setup, study: Study, names: Sequence[str]) -> dict[str, CaseInfo]:
    jobs = [Job(study.backend, "questions", Resolve(setup.folders, name)) for name in names]
    answers = zip(names, setup.pool.gather(jobs), strict=True)
    return {name: case for name, case in answers if isinstance(case, CaseInfo)}


def _try(setup: Setup, study: Study, asked: Sequence[tuple[str, Runner]]) -> Tried:
    cases = resolve(setup, study, list(dict.fromkeys(name for name, _ in asked)))
    cells = [(cases[n], r) for n, r in asked if n in cases and plan.applies(cases[n], r)]
    witnessed = any(runner.path == "eager" for _, runner in cells)
    with scratch_store(setup) as store:
        results = Suite(replace(setup, probes_from=math.inf, witnessed=witnessed), store).run(cells)
    return {(result.case, result.runner): (cases[result.case], result) for result in results}


def find_layers(
    setup: Setup, study: Study, failed: Sequence[Result], causes: Ledger
) -> dict[str, list[Blamed]]:
    """By runner."""
    (folder,) = setup.folders
    case = max(result.case for result in failed)  # With seeded weights, if those failed.
    job = Job(study.backend, "questions", Dissect(folder, case, setup.seed), alone=True)
    (anatomy,) = setup.pool.gather([job])
    if not isinstance(anatomy, Anatomy):
        return {}
    parts = replace(setup, folders=(str(Path(folder, PARTS)),))
    culprits = blame(anatomy, failed, functools.partial(_try, parts, study))

    def unexplained(result: Result) -> Blamed:
        found = None
        if result.path == "keras_file":
            task, backend = Reload(folder, result.case, setup.seed), result.backend
            (found,) = setup.pool.gather([Job(backend, "questions", task, alone=True)])
        name, kind = found if isinstance(found, tuple) else (anatomy.name, "the model as a whole")
        return Blamed([name], kind, False, "", result.case)

    return {r.runner: _summarise(culprits[r.runner], causes) or [unexplained(r)] for r in failed}


def _summarise(culprits: list[Culprit], causes: Ledger) -> list[Blamed]:
    groups: dict[tuple[object, ...], Blamed] = {}
    for culprit in culprits:
        pieces, cause = culprit.stretch.pieces, known_cause(causes, culprit)
        kind = " + ".join(dict.fromkeys(piece.kind for piece in pieces))
        detail = f"{culprit.finding.verdict}: {culprit.finding.detail}"
        first = Blamed([], kind, len(pieces) > 1, detail, culprit.case.id, cause)
        layers = groups.setdefault((kind, cause, len(pieces)), first).layers
        layers += [piece.name for piece in pieces if piece.name not in layers]
    return list(groups.values())


def find_workarounds(
    setup: Setup, study: Study, failed: Sequence[Result], rows: Mapping[str, Row]
) -> dict[str, list[str]]:
    """By runner, and only what was tried and passed."""
    telling = [case for weights, case in study.cases.items() if weights not in study.vacuous]
    fixed = {name: size for name, size in study.sizes[0].items() if name != BATCH}
    variant = "@batch_only" if len(fixed) < len(study.dims) else "@static"
    advice: dict[str, list[str]] = defaultdict(list)
    ideas = []
    for result in (result for result in failed if telling and not path_named(result.path).is_keras):
        runner = Runner.parse(result.runner)
        twins = [name for name, row in rows.items() if row.safe and row.result.path == runner.path]
        if twins:
            advice[result.runner].append(f"export from another backend: {', '.join(twins)}")
        if fixed:
            words = f"export with an input_signature that fixes {sizes_text(fixed)}"
            ideas.append((result.runner, telling[0] + variant, runner, words))
        for name in path_named(runner.path).alternatives if not twins else ():
            other = replace(runner, path=name)
            if path_named(name).cost(runner.backend) and not plan.missing_modules(other):
                ideas.append((result.runner, telling[0], other, f"use the path {other}"))
    tried = _try(setup, study, [(case, runner) for _, case, runner, _ in ideas])
    for failing, case, runner, words in ideas:
        if (cell := tried.get((case, str(runner)))) and cell[1].verdict == "pass":
            advice[failing].append(words)
    return advice
