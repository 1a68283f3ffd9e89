"""The share of torch/onnx's failing cells that `export` cures. docs/export.md has the figures.

python benchmarks/remedies.py [EVERY]

It takes the float32 cells of the standard tier that the record lists as failing or refused while
`eager` passes. With EVERY it takes a sample: 4 runs every fourth.
"""

import sys
from collections import Counter

from conformance.cases.case_files import installed_sources
from conformance.execute.pool import Limits, default_jobs
from conformance.execute.single_cells import scratch_store
from conformance.execute.suite import Suite, open_setup
from conformance.ledger import files as ledger_files
from conformance.ledger.record_match import find
from conformance.paths import Runner
from conformance.remedy import all_remedies
from conformance.tasks import Select
from conformance.user_model.exporting.attempts import Attempt

if __name__ == "__main__":
    every = int(sys.argv[1]) if sys.argv[1:] else 1
    ledger, limits = ledger_files.load(ledger_files.BUILT_IN), Limits(default_jobs(), seconds=60)
    # The slow dynamo exporter, which `export` tries last, could only cure more.
    runner = Attempt(Runner("torch", "onnx_legacy"), tuple(all_remedies())).runner

    def fails(case: str, path: str) -> bool:
        found = find(ledger, case, f"torch/{path}")
        marks = found.marks if found else []
        return any(mark.verdict not in ("unavailable", "inconclusive") for mark in marks)

    with open_setup(None, limits, "cpu", installed_sources(), ledger, 0) as setup:
        cases = [
            case
            for case in setup.pool.ask("torch", Select(setup.sources))
            if case.compute_dtype == "float32"
            and fails(case.id, "onnx")
            and not fails(case.id, "eager")
        ]
        with scratch_store(setup) as store:
            results = Suite(setup, store).run([(case, runner) for case in cases[::every]])
    left = Counter(
        r.case.partition("[")[0].partition("@")[0] for r in results if r.verdict != "pass"
    )
    print(*(f"{count:4} {grid}" for grid, count in left.most_common()), sep="\n")
    print(f"{len(results) - left.total()} of {len(results)} cured, among {len(cases)} that fail.")
