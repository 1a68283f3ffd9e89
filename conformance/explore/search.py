"""Runs generated models, batch by batch, and writes one repro for each new cause."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..cases.case_files import CaseSource, grid_of_layer
from ..errors import UsageError
from ..execute import plan
from ..execute.pool import Job
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import Setup
from ..explain import repro_files
from ..explain.program import variable
from ..explain.shrink import FailingCell, Shrinker
from ..judge.causes import same_failure
from ..paths import Runner
from ..records.verdicts import Finding, Result
from ..tasks import Resolve
from . import known_failures, write_case_file
from .tasks import Generate
from .write_case_file import FAMILY, Generated

BATCH = 12
_SHRINK_SECONDS = 30


@dataclass
class Discovery:
    result: Result
    finding: Finding
    layers: frozenset[str]  # The layers that were left after shrinking.
    folder: Path
    doubt: str | None  # Why its repro does not hold, if it does not.
    cells: int = 1

    def includes(self, result: Result, finding: Finding) -> bool:
        """Errors are told apart by their text, and silent failures by their layers and path."""
        if finding.error or self.finding.error:
            return same_failure(finding, self.finding, across_models=True)
        return self.result.path == result.path and self.layers <= set(result.layers)


class Search:
    def __init__(self, setup: Setup, runners: Sequence[Runner], out: Path, scratch: Path) -> None:
        self.setup, self.runners, self.out, self.scratch = setup, runners, out, scratch
        self.tried: Counter[tuple[str, str]] = Counter()
        self.tally: Counter[str] = Counter()  # Counts the cells by their outcome.
        self.discoveries: list[Discovery] = []
        self.models = 0

    def batch(self, count: int) -> Iterator[Discovery]:
        """Generates and runs `count` models, and yields each new cause."""
        numbers = range(self.models + 1, self.models + count + 1)
        models, folder = self._generate(numbers), self.scratch / str(numbers[0]) / FAMILY
        folder.mkdir(parents=True)
        for model in models:
            text = write_case_file.source(model.header, model.program)
            (folder / f"{model.header.name}.py").write_text(text, encoding="utf-8")
        setup = replace(
            self.setup, sources=(CaseSource(str(folder)),), trivial_models_from=count + 1
        )
        by_id = {model.header.id: model for model in models}
        cases = setup.pool.ask_all("numpy", [Resolve(setup.sources, name) for name in by_id])
        cells = [(case, r) for case in cases for r in self.runners if plan.applies(case, r)]
        open_cells = [
            (case, runner)
            for case, runner in cells
            if not known_failures.is_foretold(setup.ledger, by_id[case.id].links, str(runner))
        ]
        self.tally["left out"] += len(cells) - len(open_cells)
        for cell_run in try_cells(setup, open_cells):
            yield from self._triage(setup, by_id[cell_run.case.id], cell_run)
        self.models += count

    def _generate(self, numbers: range) -> list[Generated]:
        task = Generate(self.setup.sources, self.setup.seed, numbers, self.tried)
        (answer,) = self.setup.pool.gather([Job("numpy", "questions", task, alone=True)])
        if not isinstance(answer, tuple):
            raise UsageError(f"The numpy backend could not generate models: {answer.text}")
        models, self.tried = answer
        return list(models)

    def _triage(self, setup: Setup, model: Generated, cell_run: CellRun) -> Iterator[Discovery]:
        result = cell_run.result
        # A layer may have come from another grid than its own, which is what entries name.
        grids = filter(None, map(grid_of_layer, result.layers))
        links = [*model.links, *(replace(cell_run.case, id=grid) for grid in grids)]
        new = [
            finding
            for finding in result.failures
            if not finding.known
            and not known_failures.is_explained(setup.ledger, links, result.runner, finding)
        ]
        self.tally["new" if new else "known" if result.failed else result.verdict] += 1
        if not new or new[0].follows:
            return
        if same := next((d for d in self.discoveries if d.includes(result, new[0])), None):
            same.cells += 1
        else:
            self.discoveries.append(self._write(setup, model, FailingCell(cell_run, new[0])))
            yield self.discoveries[-1]

    def _write(self, setup: Setup, model: Generated, original: FailingCell) -> Discovery:
        result = original.cell.result
        name = f"{len(self.discoveries) + 1:02} {result.runner} {original.finding.verdict}"
        folder = self.out / re.sub(r"\W+", "-", name)
        shrunk = Shrinker(setup, original, _SHRINK_SECONDS).shrink()
        written = repro_files.file(setup, shrunk, original, [result], folder)
        shown = written.failing
        header = replace(model.header, masked="masked" in shown.cell.case.variant)
        program = shown.program or model.program
        if shown.program and header.masked and program.steps[0].callee == "layers.Masking":
            # The `masked` variant adds its own `Masking` layer.
            program = program.without(program.steps[1], variable(0))
        (folder / FAMILY).mkdir()
        (folder / FAMILY / f"{header.name}.py").write_text(
            write_case_file.source(header, program, shown.finding.sizes),
            encoding="utf-8",
        )
        layers = frozenset(shown.cell.result.layers)
        return Discovery(shown.cell.result, shown.finding, layers, folder, written.problem)
