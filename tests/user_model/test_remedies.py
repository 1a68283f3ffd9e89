"""Each remedy must give the original model's outputs, on the cases of what it rewrites."""

import pytest

from conformance.cases.case_files import installed_sources
from conformance.execute.pool import Limits
from conformance.execute.single_cells import scratch_store
from conformance.execute.suite import Suite, open_setup
from conformance.ledger import files as ledger_files
from conformance.ledger.entries import Ledger
from conformance.paths import Runner
from conformance.remedy import all_remedies
from conformance.tasks import Select
from conformance.user_model.exporting.attempts import Attempt, in_order

EVERY = tuple(all_remedies())
# These cure the same cells in another way.
RIVALS = {"recurrent_operators": ["recurrent_loop"]}


@pytest.fixture(scope="module")
def setup():
    with open_setup(None, Limits(), "cpu", installed_sources(), Ledger([], []), 0) as opened:
        yield opened


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EVERY if all_remedies()[name].cases])
def test_a_cell_fails_without_its_remedy_and_passes_with_it(name, setup):
    remedy = all_remedies()[name]
    exporter = Runner.parse(remedy.runners[0])
    every = Attempt(exporter, True, flags=tuple(filter(None, [remedy.asked_by]))).applied
    others = [each for each in every if each.name not in RIVALS.get(name, ())]
    runner, without = (
        exporter.with_option("remedy", "+".join(names)) if names else exporter
        for names in ([r.name for r in others], [r.name for r in others if r is not remedy])
    )
    cases = setup.pool.ask(runner.backend, Select(setup.sources, tuple(remedy.cases)))
    with scratch_store(setup) as store:
        results = Suite(setup, store).run([(case, r) for r in (runner, without) for case in cases])
    cured, uncured = results[: len(cases)], results[len(cases) :]
    assert {r.case: r.findings[0].detail for r in cured if r.verdict != "pass"} == {}
    assert [r.case for r in uncured if r.verdict == "pass"] == []


@pytest.mark.slow
def test_an_integer_lookup_leaves_no_table_in_a_litert_file(setup):
    runner = Runner.parse("tensorflow/litert[remedy=builtins+integer_lookups]")
    cases = setup.pool.ask("tensorflow", Select(setup.sources, ("preprocessing/integer_lookup",)))
    with scratch_store(setup) as store:
        assert [r.verdict for r in Suite(setup, store).run([(cases[0], runner)])] == ["pass"]


def test_every_cause_that_a_remedy_names_is_in_the_ledger():
    known = {entry.id for entry in ledger_files.load(ledger_files.BUILT_IN).entries}
    assert all(known >= set(remedy.cures) for remedy in all_remedies().values())


def test_a_backend_tries_its_remedies_before_the_next_starts():
    order = in_order([Runner("torch", "onnx"), Runner("tensorflow", "onnx")])
    assert list(map(str, order)) == [
        "torch/onnx",
        "torch/onnx_legacy with remedies",
        "torch/onnx_dynamo with remedies",
        "tensorflow/onnx",
        "tensorflow/onnx with remedies",
        "torch/onnx_legacy",
        "torch/onnx_dynamo",
    ]
