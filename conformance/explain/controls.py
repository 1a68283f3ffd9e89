"""Controls: places without the fault, where a repro must pass.

A script that fails everywhere would still fail once the fault is mended, so it is not offered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .. import environment, packages
from ..errors import UsageError
from ..execute import plan
from ..execute.pool import Pool
from ..execute.single_cells import try_cell, try_cells
from ..execute.suite import Setup
from ..paths import Runner, path_named
from ..records.differences import WrongDtype
from ..records.verdicts import Result
from .repro_parts import ReproParts
from .shrink import FailingCell


@dataclass(frozen=True)
class Control:
    place: str  # It completes "The script passes ...".
    backend: str
    pool: Pool
    alone: bool = False  # The script leaves out the earlier cells.


def find_controls(
    setup: Setup, original: FailingCell, others: Sequence[Result], installed: Setup | None
) -> Iterator[Control]:
    runner = original.cell.runner
    if original.needs:
        # That other backends passed says nothing: the earlier cells did not run there.
        yield Control("without the earlier models", runner.backend, setup.pool, alone=True)
    elif backend := _passing_backend(setup, original, others):
        yield Control(f"on the {backend} backend", backend, setup.pool)
    if installed and _passes(installed, original.cell.case.id, runner):
        there = packages.versions(installed.pool.keras)
        moved = [n for n, v in packages.versions(setup.pool.keras).items() if v != there.get(n, v)]
        names = [packages.called(name, there[name]) for name in moved or ["keras"]]
        yield Control(f"on {' and '.join(names)}", runner.backend, installed.pool)


def suits(backend: str, failing: FailingCell, parts: ReproParts) -> bool:
    """Whether the script, which is written for one backend, means the same on this one."""
    scene, path = parts.scene, path_named(failing.cell.runner.path)
    if backend == scene.backend:
        return True
    dtypes = failing.finding.difference
    if isinstance(dtypes, WrongDtype) and "64" in dtypes.actual + dtypes.expected:
        return False  # Keras leaves the width to the backend, and the script names one.
    if "string" in failing.cell.case.dtypes and "tensorflow" in (backend, scene.backend):
        return False  # TensorFlow alone takes them as tensors.
    return path.script(scene) == path.script(replace(scene, backend=backend))


def suited_backends(failing: FailingCell, parts: ReproParts) -> list[str]:
    """Those on which the script means something. Empty if that is all of them."""
    case, runner = failing.cell.case, failing.cell.runner
    able = [
        backend
        for backend in dict.fromkeys([*environment.BACKENDS, runner.backend])
        if path_named(runner.path).cost(backend)
        and plan.applies(case, replace(runner, backend=backend))
        and suits(backend, failing, parts)
    ]
    return [] if set(able) >= set(environment.BACKENDS) else able


def _passing_backend(setup: Setup, original: FailingCell, others: Sequence[Result]) -> str | None:
    case, runner = original.cell.case, original.cell.runner
    if not runner.is_keras or runner.origin:
        return None
    witness = plan.witness(runner.backend)
    backends = sorted(environment.installed_backends(), key=lambda backend: backend != witness)
    twins = [
        replace(runner, backend=backend)
        for backend in backends
        if backend != runner.backend and path_named(runner.path).cost(backend)
    ]
    results = {result.runner: result for result in others if result.case == case.id}
    if twins and twins[0].backend == witness and str(twins[0]) not in results:
        results[str(twins[0])] = try_cells(setup, [(case, twins[0])])[0].result
    # A backend that won the vote counts too, though nothing else may have borne it out.
    right = {name for name, result in results.items() if _is_right(result)}
    right.update(original.finding.references if original.finding.check == "outputs" else ())
    return next((twin.backend for twin in twins if str(twin) in right), None)


def _passes(setup: Setup, case_id: str, runner: Runner) -> bool:
    try:
        return _is_right(try_cell(setup, case_id, runner).result)
    except UsageError:  # The case file needs something that this release lacks.
        return False


def _is_right(result: Result) -> bool:
    return result.verdict == "pass" and not result.copies
