"""Each remedy must give the original model's outputs, on the cases of what it rewrites."""

import pytest

from conformance.cases.case_files import installed_sources
from conformance.cases.ranks import Rank
from conformance.execute.pool import Limits
from conformance.execute.single_cells import scratch_store
from conformance.execute.suite import Suite, open_setup
from conformance.judge import ledger_files
from conformance.judge.ledger import Ledger
from conformance.paths import Runner
from conformance.remedy import all_remedies
from conformance.tasks import Select
from conformance.user_model.exporting.attempts import Attempt, in_order

EVERY = tuple(all_remedies())


@pytest.fixture(scope="module")
def setup():
    with open_setup(None, Limits(), "cpu", installed_sources(), Ledger([], []), 0) as opened:
        yield opened


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EVERY if all_remedies()[name].cases])
def test_a_remedy_equals_the_original(name, setup):
    remedy = all_remedies()[name]
    runner = Attempt(Runner.parse(remedy.runners[0]), EVERY).runner
    patterns = tuple(each if "[" in each else f"{each}*" for each in remedy.cases)
    up_to = Rank.MAIN if runner.backend == "torch" else Rank.FIRST  # The others are slow.
    found = setup.pool.ask(runner.backend, Select(setup.sources, patterns, up_to=up_to))
    cases = [c for c in found if {c.id, c.grid} & set(remedy.cases) and not c.variant]
    with scratch_store(setup) as store:
        results = Suite(setup, store).run([(case, runner) for case in cases])
    assert len(results) >= len(remedy.cases)
    assert {r.case: r.findings[0].detail for r in results if r.verdict != "pass"} == {}


def test_every_cause_that_a_remedy_names_is_in_the_ledger():
    known = {entry.id for entry in ledger_files.load(ledger_files.BUILT_IN).entries}
    assert all(known >= set(remedy.cures) for remedy in all_remedies().values())


def test_exporters_come_before_remedies_and_the_slow_one_last():
    names = ("torch/onnx", "tensorflow/onnx", "torch/onnx_legacy", "torch/onnx_dynamo")
    order = in_order(list(map(Runner.parse, names)), "onnx", {"pooling": ["pool"]})
    assert [str(attempt) for attempt in order] == [
        *names[:3],
        "torch/onnx_legacy with pooling",
        "torch/onnx with transposes",
        "tensorflow/onnx with erfc",
        "torch/onnx_legacy with operators, pooling, transposes",
        "torch/onnx_dynamo",
    ]
