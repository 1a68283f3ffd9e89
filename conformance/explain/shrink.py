"""Makes a failing cell as small as it can be while the same failure remains."""

import time
from dataclasses import dataclass, replace

from ..cases import ids
from ..cases.case_info import CaseInfo
from ..cases.edits import Edit
from ..cases.tensors import BATCH, merge_dims
from ..execute import plan
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import Setup
from ..records.verdicts import Finding
from ..tasks import Resolve
from .program import Program
from .repro_parts import CollectReproParts, ReproParts


@dataclass(frozen=True)
class FailingCell:
    """A cell that shows the failure."""

    cell: CellRun
    finding: Finding
    edit: Edit = Edit()
    program: Program | None = None  # Of `edit.program`.

    @property
    def sizes(self) -> dict[str, int]:
        return self.finding.sizes or self.cell.case.sizes[0]

    def parts_task(self, setup: Setup) -> CollectReproParts:
        cell, finding = self.cell, self.finding
        failed = finding.references[0] if finding.check == "property" else ""
        return CollectReproParts(
            setup.sources, cell.case.id, cell.runner, setup.seed, self.sizes, self.edit, failed
        )


class Shrinker:
    """With `keep_id`, the arguments in the case's id stay as they are."""

    def __init__(
        self, setup: Setup, start: FailingCell, seconds: float, *, keep_id: bool = False
    ) -> None:
        self.setup, self.best, self._keep_id = setup, start, keep_id
        self._original, self._runner = start.finding, start.cell.runner
        self._deadline = time.monotonic() + seconds

    def shrink(self) -> FailingCell:
        while not self._keep_id and any(
            self._accepts(plainer, Edit()) for plainer in ids.plainer(self.best.cell.case.id)
        ):
            pass
        parts = self.setup.pool.ask(self._runner.backend, self.best.parts_task(self.setup))
        if isinstance(parts, ReproParts) and parts.program:
            self._cut_down(parts.program)
            self._settle_sizes(parts)
        return self.best

    def _cut_down(self, program: Program) -> None:
        # All sizes stay in play here: without a pooling layer, another size is the even one.
        tried = set()
        while True:
            for smaller in program.smaller():
                if (source := smaller.source()) not in tried:
                    tried.add(source)
                    if self._accepts(self.best.cell.case.id, Edit(program=source), smaller):
                        program = smaller
                        break
            else:
                return

    def _settle_sizes(self, parts: ReproParts) -> None:
        dims = merge_dims(parts.scene.tensors)
        for name, dim in dims.items():
            # What is traced stays above 1, which exporters treat apart.
            least = max(dim.smallest, 2) if self._is_traced else dim.smallest
            for size in filter(dim.allows, range(least, self.best.sizes[name])):
                if self._accepts_sizes(self.best.sizes | {name: size}, self.best.edit.static):
                    break
        # The batch stays `None`, as `keras.Input` leaves it.
        for name in (name for name in dims if name != BATCH):
            self._accepts_sizes(self.best.sizes, self.best.edit.static | {name})

    @property
    def _is_traced(self) -> bool:
        return self.best.finding.sizes is None

    def _accepts_sizes(self, sizes: dict[str, int], static: frozenset[str]) -> bool:
        rows = [sizes] if self._is_traced else [self.best.cell.case.sizes[0], sizes]
        edit = replace(
            self.best.edit, sizes=tuple(tuple(row.items()) for row in rows), static=static
        )
        return self._accepts(self.best.cell.case.id, edit, self.best.program, sizes)

    def _accepts(
        self,
        case_id: str,
        edit: Edit,
        program: Program | None = None,
        at: dict[str, int] | None = None,
    ) -> bool:
        if time.monotonic() > self._deadline:
            return False
        setup = replace(self.setup, edit=edit)
        case = setup.pool.ask(self._runner.backend, Resolve(setup.sources, case_id, edit))
        if not isinstance(case, CaseInfo) or not plan.applies(case, self._runner):
            return False
        (cell,) = try_cells(setup, [(case, self._runner)])
        if (finding := cell.like(self._original, at)) is not None:
            self.best = FailingCell(cell, finding, edit, program)
        return finding is not None
