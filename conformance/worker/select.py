"""Turns ids, patterns, layers and a tier into cases."""

import functools
from collections.abc import Mapping

from ..cases import ids
from ..cases.case import Case
from ..cases.case_info import CaseInfo, describe
from ..cases.grid import Grid
from ..cases.ranks import Rank, pick
from ..errors import UsageError, suggest
from ..tasks import Resolve, Select, WorkerContext
from .case_loader import load
from .layer_index import containing

_picked = functools.cache(pick)  # A pattern that starts with `*` asks about every grid.


def select(task: Select, context: WorkerContext) -> list[CaseInfo]:
    grids = load(task.sources)
    if task.file:
        own = [g for g in grids.values() if g.file == task.file]
        return [describe(c, rank) for g in own for c, rank in pick(g, task.up_to).items()]
    if not grids:
        raise UsageError(f"No @case was found in {', '.join(s.folder for s in task.sources)}.")
    if not (task.patterns or task.layers):  # Those must be told when they select nothing.
        kept = [grid for grid in grids.values() if grid.name not in task.without]
        return [describe(c, rank) for grid in kept for c, rank in pick(grid, task.up_to).items()]
    chosen: dict[Case, Rank] = {}
    for pattern in task.patterns or ("*",):
        for found, rank in _matching(pattern, grids, task.up_to).items():
            chosen[found] = min(rank, chosen.get(found, rank))
    if task.layers:
        chosen = {found: chosen[found] for found in containing(chosen, task.layers, task.notes)}
    return [describe(found, rank) for found, rank in chosen.items()]


def resolve(task: Resolve, context: WorkerContext) -> CaseInfo | str:
    grids = load(task.sources)  # A case file that does not load stops the command.
    try:
        return describe(ids.parse(task.case, grids).edited(task.edit))
    except UsageError as error:
        return str(error)


def _matching(pattern: str, grids: Mapping[str, Grid], reach: Rank) -> dict[Case, Rank]:
    # A case that is named by its id gets the lowest rank, so it runs on every path.
    if "*" not in pattern:
        return {ids.parse(pattern, grids): Rank.SMOKE}

    def search(up_to: Rank) -> dict[Case, Rank]:
        return {
            found: rank
            for grid in grids.values()
            if ids.may_match_grid(pattern, grid.name)
            for found, rank in _picked(grid, up_to).items()
            if ids.matches(pattern, found.id)
        }

    if found := search(reach):
        return found
    if search(Rank.ALL):
        raise UsageError(f"'{pattern}' selects no case in this tier. Add --tier full.")
    families = {name.rpartition("/")[0] + "/*" for name in grids}
    hint = suggest(pattern, families | {f"{name}*" for name in grids})
    raise UsageError(f"'{pattern}' selects no case.{hint}")
