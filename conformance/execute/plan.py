"""Which cells a run has: the runners asked for, and each tier's sample of cases for them."""

import functools
import zlib
from collections.abc import Iterator, Sequence

from .. import environment
from ..cases import variants
from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..cases.ranks import Rank
from ..errors import UsageError
from ..paths import BARE, Cost, Role, Runner, all_paths, check_runner, path_named

_ON_THE_MODEL = (Role.REFERENCE, Role.INFERENCE)
TIERS = ("smoke", "standard", "full")


def reach(tier: str, cost: Cost = Cost.REFERENCE) -> Rank:
    return getattr(cost, tier) or Rank.SMOKE


def choose_runners(backends: Sequence[str], paths: Sequence[str]) -> list[Runner]:
    for backend in backends:
        environment.check_backend(backend)
    chosen = list(dict.fromkeys(backends or environment.installed_backends()))
    runners = []
    for text in dict.fromkeys(paths or all_paths()):
        path = path_named(text.partition("[")[0])
        offered = [Runner.parse(f"{b}/{text}") for b in chosen if path.cost(b)]
        if paths and not offered:
            raise UsageError(
                f"The path '{path.name}' does not exist on {', '.join(chosen)}."
                f" It exists on: {', '.join(path.costs)}."
            )
        runners += offered
    for runner in runners:
        check_runner(runner)
        if runner.origin:
            environment.check_backend(runner.origin)
    return sorted(runners, key=lambda runner: chosen.index(runner.backend))


def missing_modules(runner: Runner) -> list[str]:
    modules = path_named(runner.path).modules(runner.backend)
    return [module for module in modules if not environment.is_installed(module)]


def is_apart(runner: Runner) -> bool:
    return runner.backend in path_named(runner.path).apart_on


@functools.cache
def cost(runner: Runner) -> Cost:
    return path_named(runner.path).cost(runner.backend) or Cost.EXPORT


def applies(case: CaseInfo, runner: Runner) -> bool:
    """Whether the cell exists at all: `predict` needs a batch, and exports are for inference."""
    path = path_named(runner.path)
    if case.kind not in path.kinds:
        return False
    if case.kind is Kind.ROUTINE and runner.backend in environment.INFERENCE_BACKENDS:
        return False
    if any(name in variants.OUTSIDE_GRAPHS for name in case.variant):
        return runner.role is Role.REFERENCE
    if variants.on_axis(case.variant, "values") and runner.role is Role.INFERENCE:
        return False  # Keras infers shapes without values.
    if case.random:
        # A reload starts again from the seed, but another backend draws other numbers from it.
        repeats = case.seeded and case.training and not runner.options
        return runner.role in _ON_THE_MODEL or (repeats and runner.role is Role.RELOAD)
    if path.role is Role.GRADIENTS and not _can_learn(case):
        return False
    return (path.can_train or not case.training) and (case.batched or not path.needs_batch)


def _can_learn(case: CaseInfo) -> bool:
    plain = case.compute_dtype == "float32" and "string" not in case.dtypes
    if case.vacuous and any(name in variants.HARD for name in case.variant):
        return False
    if case.kind is not Kind.MODEL and "float32" not in case.dtypes:  # Only a model has weights.
        return False
    # A deep model takes half a minute to compile for training, so it does that once.
    return plain and case.differentiable and case.repeat == 1 and not (case.deep and "[" in case.id)


def cells(
    cases: Sequence[CaseInfo], runners: Sequence[Runner], tier: str, *, named: bool = False
) -> list[tuple[CaseInfo, Runner]]:
    """Paths that were `named` get at least the smoke cases, whatever they cost."""
    chosen = [r for r in runners if named or getattr(cost(r), tier) is not None]
    found = [
        (case, each)
        for case in cases
        for runner in chosen
        for each in _sampled(case, runner, tier)
        if applies(case, runner) and (named or case.built_in or not cost(runner).built_in_only)
    ]
    return list({(case.id, runner): (case, runner) for case, runner in found}.values())


def _sampled(case: CaseInfo, runner: Runner, tier: str) -> Iterator[Runner]:
    # An op that was asked for by id gets every path.
    if case.kind is not Kind.MODEL and case.rank > Rank.SMOKE:
        yield from [runner] * _takes_op_or_routine(case, runner, tier)
        return
    limit = reach(tier, cost(runner))
    # A random case spends its one variant on `training`, so its reload needs the crossed cases.
    if case.random and limit == Rank.VARIANTS and not set(case.variant) & set(variants.HARD):
        limit = Rank.CROSSED
    if case.rank <= limit:
        yield runner
    if tier != "full" or runner.options or case.rank > Rank.FIRST or case.deep:
        return
    path = path_named(runner.path)
    if case.standalone and path.standalone:
        yield Runner(runner.backend, runner.path, (BARE,))
    variations = list(path.variations.get(runner.backend, ()))
    if variations and (case.rank == Rank.FIRST or cost(runner).seconds > Cost.EXPORT.seconds):
        # The grid's name chooses the option, so no other grid or selection changes it.
        variations = [variations[zlib.crc32(f"{case.grid} {runner}".encode()) % len(variations)]]
    for each in (Runner.parse(f"{runner}[{text}]") for text in variations):
        if applies(case, each) and each.origin in (None, *environment.installed_backends()):
            yield each


def _takes_op_or_routine(case: CaseInfo, runner: Runner, tier: str) -> bool:
    if runner.role in _ON_THE_MODEL:
        is_quick = cost(runner) is Cost.REFERENCE
        return tier != "smoke" and case.rank <= reach(
            tier if is_quick else "standard", cost(runner)
        )
    path = path_named(runner.path)
    if Kind.MODEL not in path.kinds:  # Its `Cost` is then that of ops and routines.
        return tier != "smoke" and case.rank <= reach(tier, cost(runner))
    exported = tier == "full" and runner.backend in path.ops_on
    return exported and case.rank <= Rank.MAIN


def witness(backend: str) -> str:
    return "jax" if backend == "numpy" else "numpy"
