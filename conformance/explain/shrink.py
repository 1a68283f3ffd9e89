"""Makes a failing cell as small as it can be while the same failure remains.

Each step is a case that the judge judges afresh, against a reference that is still true of it.
"""

import time
from dataclasses import dataclass, replace

from ..cases import ids
from ..cases.case_info import CaseInfo
from ..cases.edits import Edit
from ..cases.tensors import BATCH, merge_dims
from ..execute import plan
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import Setup
from ..paths import Role
from ..records.observation import CellName
from ..records.verdicts import FORMULA, Finding
from ..tasks import Resolve
from .program import Program
from .repro_parts import CollectReproParts, ReproParts

# The case file vouches for these, and it describes its own function and no other.
_STATED = ("stated_shape", "law", "property", "rejection")


@dataclass(frozen=True)
class FailingCell:
    """A cell that shows the failure."""

    cell: CellRun
    finding: Finding
    edit: Edit = Edit()
    program: Program | None = None  # Of `edit.program`.
    needs: tuple[CellName, ...] = ()  # It fails only after these have run in its process.

    @property
    def sizes(self) -> dict[str, int]:
        return self.finding.sizes or self.cell.case.sizes[0]

    def parts_task(self, setup: Setup) -> CollectReproParts:
        cell, finding = self.cell, self.finding
        task = CollectReproParts(
            setup.sources, cell.case.id, cell.runner, setup.seed, self.sizes, self.edit
        )
        if finding.check == "outputs" and finding.verdict == "wrong_value":
            return replace(task, against=finding.references)
        if finding.check == "property":
            return replace(task, failed_property=finding.references[0])
        return replace(task, failed_law=finding.references[0]) if finding.check == "law" else task


def same_fault(found: Finding, original: Finding) -> bool:
    """Beyond one symptom: one check, one known cause, and the same law or property."""
    if (found.check, found.known) != (original.check, original.known):
        return False
    return found.check not in _STATED or found.references == original.references


def rests_on_case_file(finding: Finding) -> bool:
    return finding.check in _STATED or FORMULA in finding.references


def is_legal(cell: CellRun, finding: Finding) -> bool:
    """Whether some backend runs the model. Otherwise an error may be the right answer."""
    if finding.stage is None or (cell.runner.role is Role.GRADIENTS and not finding.follows):
        return True
    row = cell.case.sizes.index(finding.sizes) if finding.sizes else 0
    return any(backend.rows[row] is not None for backend in cell.vote.backends.values())


class Shrinker:
    """With `keep_id`, the arguments in the case's id stay as they are."""

    def __init__(
        self, setup: Setup, start: FailingCell, seconds: float, *, keep_id: bool = False
    ) -> None:
        self.setup, self.best, self._keep_id = setup, start, keep_id
        self._original, self._runner = start.finding, start.cell.runner
        self._deadline = time.monotonic() + seconds
        self._is_altered = False  # The best program is more than a first part of the case's own.

    def shrink(self) -> FailingCell:
        while not self._keep_id and any(
            self._accepts(plainer, Edit()) for plainer in ids.plainer(self.best.cell.case.id)
        ):
            pass
        parts = self.setup.pool.ask(self._runner.backend, self.best.parts_task(self.setup))
        if isinstance(parts, ReproParts) and parts.program:
            if not rests_on_case_file(self.best.finding):
                self._cut_down(parts.program)
            self._settle_sizes(parts)
        return self.best

    def _cut_down(self, program: Program) -> None:
        # All sizes stay in play here: without a pooling layer, another size is the even one.
        tried = set()
        # In training, an argument such as a seed may be all that makes the outputs repeat.
        may_alter = not (self.best.cell.case.training and self._original.stage is None)
        while True:
            steps = [(each, self._is_altered) for each in program.shorter()]
            steps += [(each, True) for each in program.altered() if may_alter]
            for smaller, is_altered in steps:
                if (source := smaller.source()) not in tried:
                    tried.add(source)
                    edit = Edit(program=source)
                    if self._accepts(self.best.cell.case.id, edit, smaller, is_altered=is_altered):
                        program, self._is_altered = smaller, is_altered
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
        return self._accepts(
            self.best.cell.case.id, edit, self.best.program, sizes, is_altered=self._is_altered
        )

    def _accepts(
        self,
        case_id: str,
        edit: Edit,
        program: Program | None = None,
        at: dict[str, int] | None = None,
        *,
        is_altered: bool = False,
    ) -> bool:
        if time.monotonic() > self._deadline:
            return False
        setup = replace(self.setup, edit=edit)
        case = setup.pool.ask(self._runner.backend, Resolve(setup.sources, case_id, edit))
        if not isinstance(case, CaseInfo) or not plan.applies(case, self._runner):
            return False
        (cell,) = try_cells(setup, [(case, self._runner)])

        def counts(found: Finding) -> bool:
            return (
                same_fault(found, self._original)
                and (at is None or found.sizes in (None, at))
                and (not is_altered or is_legal(cell, found))
            )

        if (finding := cell.like(self._original, counts)) is not None:
            self.best = FailingCell(cell, finding, edit, program)
        return finding is not None
