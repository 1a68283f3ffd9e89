"""Runs a repro inside a worker, which is quicker than starting Python and importing Keras anew."""

import runpy
import sys
import traceback

from ...tasks import WorkerContext
from ..run_repro import RunScript


def run(task: RunScript, context: WorkerContext) -> int:
    try:
        runpy.run_path(task.file, run_name="__main__")
    except SystemExit as stop:
        print(stop.code, file=sys.stderr)
        return int(bool(stop.code))
    except Exception:  # noqa: BLE001  (what the interpreter does for any script)
        traceback.print_exc()
        return 1
    return 0
