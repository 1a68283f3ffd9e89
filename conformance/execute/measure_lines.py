"""Runs cells so that their workers record which of Keras's lines they execute."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..records.observation import Observation
from ..records.verdicts import Result
from ..tasks import TRIVIAL_CASES, Observe, ObserveLines
from .shards import Cell
from .single_cells import scratch_store
from .suite import Setup, Suite


def run_measured(
    setup: Setup, cells: Sequence[Cell], data_file: Path, on_run: Callable[[Observation], None]
) -> list[Result]:
    """Each worker writes a file of coverage.py's, named `data_file` and a suffix."""

    def measured(task: Observe) -> Observe:
        if task.case in TRIVIAL_CASES:
            return task
        return ObserveLines(**vars(task), data_file=str(data_file))

    # A witness would add the lines of a backend that was not asked for.
    setup = replace(setup, adapt=measured, witnessed=False)
    with scratch_store(setup) as store:
        return Suite(setup, store, on_run=on_run).run(cells)
