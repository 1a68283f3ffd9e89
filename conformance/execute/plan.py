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
from ..paths import BARE, LIFE, Cost, Role, Runner, all_paths, check_runner, path_named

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
    if LIFE in dict(runner.options) and not _can_live(case, runner):
        return False
    if case.has_many_answers and runner.role is Role.COPY:
        return not path.is_keras
    if case.random:
        # A reload starts again from the seed, but another backend draws other numbers from it.
        repeats = case.seeded and case.training and not runner.options
        return runner.role in _ON_THE_MODEL or (repeats and runner.role is Role.RELOAD)
    if path.role is Role.GRADIENTS and not _can_learn(case):
        return False
    return (path.can_train or not case.training) and (case.batched or not path.needs_batch)


def _can_live(case: CaseInfo, runner: Runner) -> bool:
    if dict(runner.options)[LIFE] == "fit":
        trains = runner.backend not in environment.INFERENCE_BACKENDS
        return trains and case.batched and _can_learn(case)
    return case.repeat == 1  # A state would move on, and with it the right outputs.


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
    if tier == "full" and cost(runner).with_hard_cases and _is_hard(case):
        yield runner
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
    yield from _lived(case, runner)
    if case.standalone and path.standalone:
        yield Runner(runner.backend, runner.path, (BARE,))
    variations = list(path.variations.get(runner.backend, ()))
    if variations and (case.rank == Rank.FIRST or cost(runner).seconds > Cost.EXPORT.seconds):
        variations = [variations[_turn(case, runner) % len(variations)]]
    for each in (Runner.parse(f"{runner}[{text}]") for text in variations):
        if applies(case, each) and each.origin in (None, *environment.installed_backends()):
            yield each


def _is_hard(case: CaseInfo) -> bool:
    """Whether it has a hard variant, or is the one case of its grid with some dtype."""
    names = set(case.variant)
    is_for_a_dtype = case.rank <= Rank.VARIANTS and not names.isdisjoint(variants.POLICIES)
    return is_for_a_dtype or not names.isdisjoint((*variants.HARD, "int32", "first_int32"))


def _lived(case: CaseInfo, runner: Runner) -> list[Runner]:
    """Smoke grids and whole models have every life, and other grids one."""
    path = path_named(runner.path)
    lives = [runner.with_option(LIFE, life) for life in path.options.get(LIFE, ())]
    lives = [each for each in lives if applies(case, each)]
    if not (lives and case.built_in and runner.backend in path.ops_on):
        return []
    if case.rank > Rank.SMOKE and cost(runner).seconds > Cost.EXPORT.seconds:
        return []
    has_all = case.rank is Rank.SMOKE or case.is_whole_model
    return lives if has_all else [lives[_turn(case, runner) % len(lives)]]


def _turn(case: CaseInfo, runner: Runner) -> int:
    """The grid's name chooses an option, so no other grid or selection changes it."""
    return zlib.crc32(f"{case.grid} {runner}".encode())


def _takes_op_or_routine(case: CaseInfo, runner: Runner, tier: str) -> bool:
    path = path_named(runner.path)
    if runner.role in _ON_THE_MODEL or Kind.MODEL not in path.kinds:  # Its `Cost` is for these too.
        return tier != "smoke" and case.rank <= reach(tier, cost(runner))
    backends = {"full": path.ops_on, "standard": path.standard_ops_on}.get(tier, ())
    return runner.backend in backends and case.rank <= Rank.MAIN


def witness(backend: str) -> str:
    return "jax" if backend == "numpy" else "numpy"
