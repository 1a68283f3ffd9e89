"""The controller's time and memory at a number of cells: python benchmarks/controller.py CELLS.

Workers are stood in for by ready answers, so that only planning, storing and judging are measured.
"""

import resource
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from conformance import environment, packages
from conformance.cases.case_info import CaseInfo
from conformance.execute.pool import Job, Limits, Pool
from conformance.execute.suite import Setup, Suite
from conformance.judge.causes import group
from conformance.ledger import files as ledger_files
from conformance.paths import Runner
from conformance.records.observation import Call, Expectation, Observation, Output
from conformance.records.run_folder import Header, Store

SIZES = [{"batch": size} for size in (2, 1, 3, 5)]
RUNNERS = [Runner("numpy", path) for path in ("eager", "predict", "keras_file")]


class Answering(Pool):
    """One reload in twenty is wrong."""

    waiting: deque[Job] = deque()  # noqa: RUF012

    def submit(self, job: Job) -> None:
        self.waiting.append(job)

    def drain(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        while self.waiting:
            meanwhile()
            job = self.waiting.popleft()
            job.done(_answer(job.task))


def _answer(task: Any) -> Observation:
    number, calls = sum(task.case.encode()), []
    for sizes in SIZES:
        right = np.random.default_rng(number).normal(size=(sizes["batch"], 30)).astype("float32")
        wrong = task.runner.path == "keras_file" and number % 20 == 0
        formula = Expectation("the formula", [Output("", "float32", right)])
        calls.append(
            Call(sizes, [Output("", "float32", right + np.float32(wrong))], formula=formula)
        )
    return Observation(task.case, str(task.runner), calls=calls, listens=True)


def main(count: int) -> None:
    keras, started = environment.find_keras(None), time.process_time()
    names = (f"family/layer{n % 150}[n={n}]" for n in range(count // len(RUNNERS)))
    cases = [CaseInfo(name, {}, (), SIZES, [("batch", 30)], ["float32"]) for name in names]
    setup = Setup(Answering(keras, Limits()), (), ledger_files.load(ledger_files.BUILT_IN))
    with tempfile.TemporaryDirectory() as folder:
        store = Store.create(Path(folder), Header(0, packages.versions(keras), "", ""))
        results = Suite(setup, store, store.append_result).run(
            [(c, r) for c in cases for r in RUNNERS]
        )
        store.finish(results)
        group(results, store.cases())
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(results)} cells: {time.process_time() - started:.0f} CPU s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]))
