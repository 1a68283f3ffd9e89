"""Tries other ways to export a model whose export failed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..cases.tensors import BATCH
from ..execute import plan
from ..execute.suite import Setup
from ..paths import Runner, path_named
from ..records.verdicts import Result
from ..report.terminal import sizes_text
from .blame.follow_up import run_cells
from .profile import ModelProfile
from .report import RunnerResult

_ARGUMENTS = re.compile(r"model\.export\(.*(input_signature|dynamic_shapes|jax2tf_kwargs)=")


def find_workarounds(
    setup: Setup, profile: ModelProfile, failed: Sequence[Result], rows: Mapping[str, RunnerResult]
) -> dict[str, list[str]]:
    """For each failed runner, advice on other ways that were tried and passed."""
    telling = [case for weights, case in profile.cases.items() if weights not in profile.vacuous]
    fixed = {name: size for name, size in profile.sizes[0].items() if name != BATCH}
    variant = "@batch_only" if len(fixed) < len(profile.dims) else "@static"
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
    tried = run_cells(setup, profile, [(case, runner) for _, case, runner, _ in ideas])
    for failing, case, runner, words in ideas:
        if (cell := tried.get((case, str(runner)))) and cell[1].verdict == "pass":
            advice[failing].append(words)
    return advice


def plain_calls(
    setup: Setup, profile: ModelProfile, rows: Mapping[str, RunnerResult]
) -> dict[str, RunnerResult]:
    """What `model.export` gives without our arguments, for each safe export that had some."""
    telling = [case for weights, case in profile.cases.items() if weights not in profile.vacuous]
    plain = {
        name: replace(runner, options=tuple(sorted((*runner.options, ("call", "plain")))))
        for name, row in rows.items()
        if row.safe and _ARGUMENTS.search(" ".join(row.export_call))
        for runner in [Runner.parse(name)]
    }
    tried = run_cells(setup, profile, [(telling[0], runner) for runner in plain.values()])
    return {
        name: replace(rows[name], plain_call=cell[1])
        for name, runner in plain.items()
        if (cell := tried.get((telling[0], str(runner))))
    }
