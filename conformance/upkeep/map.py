"""Makes the map from Keras's functions to the cells that execute them."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..cases.case_info import CaseInfo
from ..cases.ranks import Rank
from ..changes import function_map
from ..changes.function_map import FunctionMap, MapMaker
from ..changes.keras_source import KerasSource
from ..errors import UsageError
from ..execute.pool import Job
from ..execute.shards import Cell
from ..execute.single_cells import scratch_store
from ..execute.suite import KNOWN_HANG_SECONDS, Setup, Suite
from ..paths import Role, Runner, reference_of
from ..records.observation import Failure, Observation
from ..report.progress import progress
from ..tasks import TRACE_IMPORT, TRIVIAL_CASES, TraceCase


def remake(
    setup: Setup, cases: Sequence[CaseInfo], planned: Sequence[Cell], *, whole: bool
) -> Iterator[str]:
    """Yields a line for each backend. Unless the cells are a `whole` tier, the others stay."""
    runners = [runner for _, runner in planned]
    version = setup.pool.keras.version
    kept: Mapping[str, FunctionMap] = {} if whole else function_map.built_in()
    for backend in (each.backend for each in runners if each.backend in kept):
        if kept[backend].keras != version:
            raise UsageError(
                f"The map of {backend} is of Keras {kept[backend].keras}, so cells of"
                f" {version} cannot be added to it. Select the whole tier."
            )
    source = KerasSource(setup.pool.keras)
    defined = [u.name for file in source.files for u in source.units(file) if u.function]
    for backend in dict.fromkeys(runner.backend for runner in runners):
        cells = [cell for cell in planned if cell[1].backend == backend and _is_traced(cell)]
        has_models = reference_of(backend) in runners
        maker = _trace(setup, backend, _sample(cases) if has_models else [], cells)
        at_import = setup.pool.ask(backend, TRACE_IMPORT)
        if earlier := kept.get(backend):
            maker.keep(earlier)
        is_whole = earlier.whole if earlier else whole
        found = maker.finish(version, defined, at_import, whole=is_whole)
        file, ran = function_map.write(backend, found), sum(map(bool, found.functions.values()))
        yield f"{len(found.cells)} cells run {ran} functions. Wrote {file}"


def _sample(cases: Sequence[CaseInfo]) -> list[CaseInfo]:
    """Every value of every argument, and one case of each grid under each variant."""
    firsts = {(case.grid, case.variant): case for case in reversed(cases) if len(case.variant) < 3}
    chosen = {case.id for case in firsts.values()}
    return [case for case in cases if case.rank <= Rank.VALUES or case.id in chosen]


def _is_traced(cell: Cell) -> bool:
    """A save or an export is slow, and runs much the same code for every case of a grid."""
    case, runner = cell
    if runner.role in (Role.REFERENCE, Role.INFERENCE) or case.deep:
        return False
    if runner.role is Role.RELOAD and not runner.options:
        return case.rank <= Rank.MAIN and not case.variant
    return case.rank == Rank.SMOKE


def _trace(setup: Setup, backend: str, cases: list[CaseInfo], cells: list[Cell]) -> MapMaker:
    maker, path = MapMaker(), reference_of(backend).path
    setup = replace(setup, adapt=lambda task: replace(task, traces=True), witnessed=False)
    with progress(len(cases) + len(cells)) as count, scratch_store(setup) as store:

        def note_case(name: str, functions: set[str] | Failure) -> None:
            count("ran")
            if not isinstance(functions, Failure):
                maker.add((name, path), functions)

        def note(seen: Observation) -> None:
            runner = Runner.parse(seen.runner)
            if runner.role is not Role.REFERENCE and seen.case not in TRIVIAL_CASES:
                count("ran")
                if seen.functions:
                    maker.add((seen.case, runner.path), seen.functions)

        for case in cases:
            task, done = TraceCase(case.id, setup.sources), functools.partial(note_case, case.id)
            setup.pool.submit(Job(backend, path, task, done, seconds=KNOWN_HANG_SECONDS))
        setup.pool.drain()
        Suite(setup, store, on_run=note).run(cells)
    return maker
