"""The share of torch/onnx's failing cells that `export` cures. docs/export.md has the figures.

python benchmarks/remedies.py layers|ops [--sample N] [--only PATTERN]

It takes the float32 cells of the standard tier that the record lists as failing or refused while
`eager` passes, and tries on each what `export --backend torch` would, until one way passes.
"""

import argparse
import random

from conformance.cases.case_files import installed_sources
from conformance.cases.grid import Kind
from conformance.cases.ids import matches
from conformance.execute.pool import Limits, default_jobs
from conformance.execute.single_cells import scratch_store
from conformance.execute.suite import Suite, open_setup
from conformance.ledger import files as ledger_files
from conformance.ledger.record_match import find
from conformance.paths import Runner
from conformance.tasks import Select
from conformance.user_model.exporting.attempts import in_order
from conformance.user_model.report import failure_in_words


def main(kind: str, sample: int | None, only: str, jobs: int) -> None:
    ledger = ledger_files.load(ledger_files.BUILT_IN)

    def fails(case: str, path: str) -> bool:
        found = find(ledger, case, f"torch/{path}")
        marks = found.marks if found else []
        return any(mark.verdict not in ("unavailable", "inconclusive") for mark in marks)

    with open_setup(
        None, Limits(jobs, seconds=120), "cpu", installed_sources(), ledger, 0
    ) as setup:
        failing = [
            case
            for case in setup.pool.ask("torch", Select(setup.sources))
            if (case.kind is Kind.MODEL) == (kind == "layers")
            and case.compute_dtype == "float32"
            and matches(only, case.id)
            and fails(case.id, "onnx")
            and not fails(case.id, "eager")
        ]
        left = cases = random.Random(0).sample(failing, sample) if sample else failing
        reasons: dict[str, str] = {}
        with scratch_store(setup) as store:
            suite = Suite(setup, store)
            for attempt in in_order([Runner("torch", "onnx")])[1:]:
                results = suite.run([(case, attempt.runner) for case in left])
                left = [c for c, r in zip(left, results, strict=True) if r.verdict != "pass"]
                reasons |= {r.case: failure_in_words(r) for r in results if attempt.remedied}
                print(f"{len(left)} left after {attempt}", flush=True)
    print(*(f"{case.id}: {reasons[case.id]}" for case in left), sep="\n")
    print(f"{len(cases) - len(left)} of {len(cases)} cured, among {len(failing)} that fail.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("kind", choices=["layers", "ops"])
    parser.add_argument("--sample", type=int)
    parser.add_argument("--only", default="*")
    parser.add_argument("--jobs", type=int, default=default_jobs())
    main(**vars(parser.parse_args()))
