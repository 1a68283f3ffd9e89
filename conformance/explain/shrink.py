"""Makes a failing cell as small as it can be while the same failure remains."""

import time
from dataclasses import dataclass, replace

from ..cases import ids
from ..cases.case_info import CaseInfo
from ..cases.edits import Edit
from ..cases.tensors import BATCH, merge_dims
from ..execute import plan
from ..execute.single_cells import Trial, try_cells
from ..execute.suite import Setup
from ..records.verdicts import Finding
from ..user_model.blame.subgraph import PART
from .program import Sketch
from .repro_parts import Blueprint, Draft, Resolve


@dataclass(frozen=True)
class Exhibit:
    """A cell that shows the failure."""

    trial: Trial
    finding: Finding
    edit: Edit = Edit()
    sketch: Sketch | None = None  # Of `edit.program`.

    @property
    def sizes(self) -> dict[str, int]:
        return self.finding.sizes or self.trial.case.sizes[0]

    def draft(self, setup: Setup) -> Draft:
        against, trial = self.finding.against, self.trial
        failed = (
            against.removeprefix("the property ") if against.startswith("the property ") else ""
        )
        return Draft(
            setup.folders, trial.case.id, trial.runner, setup.seed, self.sizes, self.edit, failed
        )


class Shrinker:
    def __init__(self, setup: Setup, start: Exhibit, seconds: float) -> None:
        self.setup, self.best = setup, start
        self._original, self._runner = start.finding, start.trial.runner
        self._deadline = time.monotonic() + seconds

    def shrink(self) -> Exhibit:
        # The id of a part of a user's model is a place in it, and says whose weights it has.
        while not self.best.trial.case.id.startswith(f"{PART}[") and any(
            self._accepts(plainer, Edit()) for plainer in ids.plainer(self.best.trial.case.id)
        ):
            pass
        blueprint = self.setup.pool.ask(self._runner.backend, self.best.draft(self.setup))
        if isinstance(blueprint, Blueprint) and blueprint.sketch:
            self._cut_down(blueprint.sketch)
            self._settle_sizes(blueprint)
        return self.best

    def _cut_down(self, sketch: Sketch) -> None:
        # All sizes stay in play here: without a pooling layer, another size is the even one.
        tried = set()
        while True:
            for smaller in sketch.smaller():
                if (program := smaller.program()) not in tried:
                    tried.add(program)
                    if self._accepts(self.best.trial.case.id, Edit(program=program), smaller):
                        sketch = smaller
                        break
            else:
                return

    def _settle_sizes(self, blueprint: Blueprint) -> None:
        dims = merge_dims(blueprint.scene.tensors)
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
        rows = [sizes] if self._is_traced else [self.best.trial.case.sizes[0], sizes]
        edit = replace(
            self.best.edit, sizes=tuple(tuple(row.items()) for row in rows), static=static
        )
        return self._accepts(self.best.trial.case.id, edit, self.best.sketch, sizes)

    def _accepts(
        self,
        case_id: str,
        edit: Edit,
        sketch: Sketch | None = None,
        at: dict[str, int] | None = None,
    ) -> bool:
        if time.monotonic() > self._deadline:
            return False
        setup = replace(self.setup, edit=edit)
        case = setup.pool.ask(self._runner.backend, Resolve(setup.folders, case_id, edit))
        if not isinstance(case, CaseInfo) or not plan.applies(case, self._runner):
            return False
        (trial,) = try_cells(setup, [(case, self._runner)])
        if (finding := trial.like(self._original, at)) is not None:
            self.best = Exhibit(trial, finding, edit, sketch)
        return finding is not None
