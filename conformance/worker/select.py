"""The task that turns patterns, layers and a tier into a manifest."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..cases import ids
from ..cases.case import Case
from ..cases.case_files import load
from ..cases.case_info import CaseInfo, describe
from ..cases.grid import Grid
from ..cases.ranks import Rank, pick
from ..errors import UsageError, suggest


@dataclass(frozen=True)
class Select:
    folders: tuple[str, ...]
    patterns: tuple[str, ...] = ()
    layers: tuple[str, ...] = ()
    up_to: Rank = Rank.CROSSED
    file: str | None = None  # Only its cases.
    notes: Path | None = None  # Where to keep which layers each case contains.

    def perform(self, bench: object) -> list[CaseInfo]:
        grids = load(self.folders)
        if self.file:
            own = [g for g in grids.values() if g.file == self.file]
            return [describe(c, rank) for g in own for c, rank in pick(g, self.up_to).items()]
        if not grids:
            raise UsageError(f"No @case was found in {', '.join(self.folders)}.")
        chosen: dict[Case, Rank] = {}
        for pattern in self.patterns or ("*",):
            for found, rank in self._matching(pattern, grids).items():
                chosen[found] = min(rank, chosen.get(found, rank))
        if self.layers:
            from .layer_index import containing

            chosen = {found: chosen[found] for found in containing(chosen, self.layers, self.notes)}
        return [describe(found, rank) for found, rank in chosen.items()]

    def _matching(self, pattern: str, grids: Mapping[str, Grid]) -> dict[Case, Rank]:
        if "*" not in pattern:  # Asked for by id: it runs on every path.
            return {ids.parse(pattern, grids): Rank.SMOKE}

        def search(up_to: Rank) -> dict[Case, Rank]:
            return {
                found: rank
                for grid in grids.values()
                if ids.may_match_grid(pattern, grid.name)
                for found, rank in pick(grid, up_to).items()
                if ids.matches(pattern, found.id)
            }

        if found := search(self.up_to):
            return found
        if search(Rank.ALL):
            raise UsageError(f"'{pattern}' selects no case in this tier. Add --tier full.")
        families = {name.rpartition("/")[0] + "/*" for name in grids}
        hint = suggest(pattern, families | {f"{name}*" for name in grids})
        raise UsageError(f"'{pattern}' selects no case.{hint}")
