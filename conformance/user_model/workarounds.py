"""Tries other ways to export a model whose export failed."""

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
