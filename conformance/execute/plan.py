"""Which cells a run has: the runners asked for, and each tier's sample of cases for them."""

from collections.abc import Sequence

from ..cases.manifest import CaseInfo
from ..cases.picking import Rank
from ..errors import UsageError
from . import environment
from .paths import Cost, Runner, all_paths, check_runner, path_named

TIERS = ("smoke", "standard", "full")
_REACH = {
    Cost.REFERENCE: (Rank.FIRST, Rank.VARIANTS, Rank.CROSSED),
    Cost.CHEAP: (Rank.SMOKE, Rank.VARIANTS, Rank.VARIANTS),
    Cost.QUICK_EXPORT: (Rank.SMOKE, Rank.PAIRS, Rank.PAIRS),
    Cost.EXPORT: (Rank.SMOKE, Rank.MAIN, Rank.VALUES),
    Cost.SLOW_EXPORT: (Rank.SMOKE, Rank.FIRST, Rank.FIRST),
}


def reach(tier: str, cost: Cost = Cost.REFERENCE) -> Rank:
    return _REACH[cost][TIERS.index(tier)]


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
    return sorted(runners, key=lambda runner: chosen.index(runner.backend))


def missing_modules(runner: Runner) -> list[str]:
    modules = path_named(runner.path).modules(runner.backend)
    return [module for module in modules if not environment.is_installed(module)]


def cost(runner: Runner) -> Cost:
    return path_named(runner.path).cost(runner.backend) or Cost.EXPORT


def applies(case: CaseInfo, runner: Runner) -> bool:
    """Whether the cell exists at all: `predict` needs a batch, and exports are for inference."""
    path = path_named(runner.path)
    if case.random:
        return runner.path in ("shapes", "eager")
    return (path.can_train or not case.training) and (case.batched or not path.needs_batch)


def cells(
    cases: Sequence[CaseInfo], runners: Sequence[Runner], tier: str
) -> list[tuple[CaseInfo, Runner]]:
    return [
        (case, runner)
        for case in cases
        for runner in runners
        if case.rank <= reach(tier, cost(runner)) and applies(case, runner)
    ]


def witness(backend: str) -> str:
    return "jax" if backend == "numpy" else "numpy"
