"""Runs a cell under coverage.py. Only `coverage --lines` makes a worker import this."""

import functools
import glob
from pathlib import Path

import coverage
import keras

from ..records.observation import Observation
from ..tasks import ObserveLines, WorkerContext
from .observe import observe


def observe_lines(task: ObserveLines, context: WorkerContext) -> Observation:
    meter = _meter(task.data_file)
    meter.start()
    try:
        return observe(task, context)
    finally:
        meter.stop()
        meter.save()  # A worker is killed when it is done, so nothing can be left for its exit.


@functools.cache
def _meter(data_file: str) -> coverage.Coverage:
    source = glob.escape(str(Path(keras.__file__).resolve().with_name("src")))
    meter = coverage.Coverage(
        data_file, data_suffix=True, branch=True, config_file=False, include=[f"{source}/*"]
    )
    meter.set_option("run:disable_warnings", ["no-data-collected"])
    return meter
