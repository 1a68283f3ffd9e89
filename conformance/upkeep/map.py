"""Makes the map from Keras's functions to the cells that execute them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..cases.ranks import Rank
from ..changes import function_map
from ..changes.function_map import MapMaker
from ..changes.keras_source import KerasSource
from ..errors import UsageError
from ..execute.shards import Cell
from ..execute.single_cells import scratch_store
from ..execute.suite import Setup, Suite
from ..paths import Role, Runner, path_named
from ..records.observation import Observation
from ..report.progress import progress
from ..tasks import TRACE_IMPORT, TRIVIAL_CASES


def remake(setup: Setup, planned: Sequence[Cell], *, whole: bool) -> Iterator[str]:
    """Yields a line for each backend. Unless the cells are a `whole` tier, the others stay."""
    runners = [runner for _, runner in planned]
    version = setup.pool.keras.version
    kept = {} if whole else function_map.built_in()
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
        maker, at_import = _trace(setup, cells), setup.pool.ask(backend, TRACE_IMPORT)
        if earlier := kept.get(backend):
            maker.keep(earlier)
        is_whole = earlier.whole if earlier else whole
        found = maker.finish(version, defined, at_import, whole=is_whole)
        file, ran = function_map.write(backend, found), sum(map(bool, found.functions.values()))
        yield f"{len(found.cells)} cells run {ran} functions. Wrote {file}"


def _is_traced(cell: Cell) -> bool:
    """A save or an export is slow, and runs much the same code for every case of a grid."""
    case, runner = cell
    if runner.role in (Role.REFERENCE, Role.INFERENCE):
        return True
    if runner.role is Role.RELOAD:
        return not (case.variant or runner.options)
    is_sampled = path_named(runner.path).shipped or case.rank == Rank.SMOKE
    return is_sampled and case.id == case.grid and not runner.options


def _trace(setup: Setup, cells: list[Cell]) -> MapMaker:
    maker = MapMaker()
    setup = replace(setup, adapt=lambda task: replace(task, traces=True), witnessed=False)
    with progress(len(cells)) as count, scratch_store(setup) as store:

        def note(seen: Observation) -> None:
            count("ran")
            if seen.functions and seen.case not in TRIVIAL_CASES:
                maker.add((seen.case, Runner.parse(seen.runner).path), seen.functions)

        Suite(setup, store, on_run=note).run(cells)
    return maker
