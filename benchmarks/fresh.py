"""Do shared workers change a verdict? python benchmarks/fresh.py RUN CELLS.

Runs a seeded sample of a run's cells again, each in a newly forked process that does nothing
else, with empty compilation caches.
"""

import os
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from conformance import environment
from conformance.cases.case_files import installed_sources
from conformance.execute.pool import Job, Limits, Pool, default_jobs
from conformance.execute.suite import Setup, Suite
from conformance.ledger import files as ledger_files
from conformance.paths import Runner
from conformance.records.run_folder import Store


class Unshared(Pool):
    def submit(self, job: Job) -> None:
        super().submit(replace(job, alone=True))


def main(run: Store, count: int, scratch: Path) -> None:
    os.environ["KERAS_CONFORMANCE_CACHE"] = str(scratch / "cache")
    keras, cases, seed = environment.find_keras(None), run.cases(), run.header.seed
    before = random.Random(0).sample(run.read_results(), count)
    ledger = ledger_files.load(ledger_files.BUILT_IN).for_versions(run.header.versions)
    with Unshared(keras, Limits(default_jobs())) as pool:
        setup = Setup(pool, installed_sources(), ledger, seed, trivial_models_from=count)
        suite = Suite(setup, Store.create(scratch / "run", setup.header()))
        after = suite.run([(cases[r.case], Runner.parse(r.runner)) for r in before])
    changed = [(a, b) for a, b in zip(before, after, strict=True) if a.verdict != b.verdict]
    for old, new in changed:
        print(f"  {old.runner} {old.case}: {old.verdict}, and alone {new.verdict}")
    print(
        f"{len(changed)} of {count} verdicts change; {sum(r.failed for r in before)} were failures"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Store.open(Path(sys.argv[1])), int(sys.argv[2]), Path(folder))
