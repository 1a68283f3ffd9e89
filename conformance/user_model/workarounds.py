"""Tries other ways to export a model whose export failed."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..cases.tensors import BATCH
from ..execute import plan
from ..execute.suite import Setup
from ..paths import Runner, path_named
from ..records.verdicts import Result
from ..report.terminal import sizes_text
from . import export_attempts
from .blame.follow_up import run_cells
from .export_attempts import Attempt, FittingLayers
from .profile import ModelProfile
from .report import RunnerResult
from .request import Request

_ARGUMENTS = re.compile(r"model\.export\(.*(input_signature|dynamic_shapes|jax2tf_kwargs)=")


@dataclass(frozen=True)
class _Idea:
    failing: str  # The runner that it stands in for.
    case: str
    runner: Runner
    words: str
    flags: list[str]  # With which `export` may use it.


def find_workarounds(
    setup: Setup,
    request: Request,
    profile: ModelProfile,
    failed: Sequence[Result],
    rows: Mapping[str, RunnerResult],
) -> dict[str, list[str]]:
    """For each failed runner, other ways that were tried and passed, and the command for them."""
    exports = [result for result in failed if not path_named(result.path).is_keras]
    if not (exports and profile.telling):
        return {}
    fitting = export_attempts.fitting_layers(setup, profile)
    advice: dict[str, list[str]] = defaultdict(list)
    ideas: list[_Idea] = []
    for result in exports:
        runner = Runner.parse(result.runner)
        twins = [name for name, row in rows.items() if row.safe and row.result.path == runner.path]
        if twins:
            advice[result.runner].append(f"export from another backend: {', '.join(twins)}")
        else:
            ideas += _other_exports(runner, profile.telling[0], fitting)
        ideas += _fixed_sizes(runner, profile)
    flags: dict[str, list[str]] = {failing: [] for failing in advice}
    # Each runner's ideas are tried in turn, since the last ones can take minutes.
    while turn := list({idea.failing: idea for idea in reversed(ideas)}.values()):
        tried = run_cells(setup, profile, [(idea.case, idea.runner) for idea in turn])
        for idea in turn:
            if (cell := tried.get((idea.case, str(idea.runner)))) and cell[1].verdict == "pass":
                advice[idea.failing].append(idea.words)
                flags.setdefault(idea.failing, idea.flags)
        ideas = [i for i in ideas if i not in turn and (i.flags or i.failing not in flags)]
    for failing, given in flags.items():
        advice[failing] += _command(request, Runner.parse(failing).path, given)
    return advice


def _other_exports(runner: Runner, case: str, fitting: FittingLayers) -> Iterator[_Idea]:
    others = [replace(runner, path=name) for name in path_named(runner.path).alternatives]
    usable = [
        each
        for each in (runner, *others)
        if path_named(each.path).cost(each.backend) and not plan.missing_modules(each)
    ]
    for attempt in export_attempts.in_order(usable, runner.path, fitting):
        if attempt != Attempt(runner):
            yield _Idea(str(runner), case, attempt.runner, f"use {attempt}", [])


def _fixed_sizes(runner: Runner, profile: ModelProfile) -> Iterator[_Idea]:
    if fixed := {name: size for name, size in profile.sizes[0].items() if name != BATCH}:
        case = profile.telling[0] + ("@batch_only" if len(fixed) < len(profile.dims) else "@static")
        words = f"export with an input_signature that fixes {sizes_text(fixed)}"
        yield _Idea(str(runner), case, runner, words, [f"--fix={n}={s}" for n, s in fixed.items()])


def _command(request: Request, format: str, flags: Sequence[str]) -> list[str]:
    source = request.source
    if format not in export_attempts.formats():
        return []
    out = path_named(format).file
    if not Path(request.name.rpartition(":")[0] if source.function else request.name).exists():
        return [f"conformance.export(model, {out!r}, format={format!r})"]  # A live model.
    flags = [
        *flags,
        *(f"--import={each}" for each in source.imports),
        *["--unsafe"] * source.unsafe,
    ]
    given = [request.name, "--format", format, "--out", out, *flags]
    return [shlex.join(["keras-conformance", "export", *given])]


def plain_calls(
    setup: Setup, profile: ModelProfile, rows: Mapping[str, RunnerResult]
) -> dict[str, RunnerResult]:
    """What `model.export` gives without our arguments, for each safe export that had some."""
    plain = {
        name: Runner.parse(name).with_option("call", "plain")
        for name, row in rows.items()
        if row.safe and _ARGUMENTS.search(" ".join(row.export_call))
    }
    tried = run_cells(setup, profile, [(profile.telling[0], runner) for runner in plain.values()])
    return {
        name: replace(rows[name], plain_call=cell[1])
        for name, runner in plain.items()
        if (cell := tried.get((profile.telling[0], str(runner))))
    }
