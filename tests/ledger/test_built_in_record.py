"""The built-in ledger and its record must fit the built-in cases."""

import pytest

from conformance import environment
from conformance.cases.case_files import installed_sources
from conformance.execute.pool import Limits, Pool
from conformance.judge.stored_runs import fixed_entries
from conformance.ledger import files as ledger_files
from conformance.ledger.entries import misspelt_name
from conformance.ledger.record import BUILT_IN, Record, fit
from conformance.records.verdicts import Result
from conformance.tasks import Select


@pytest.fixture(scope="module")
def cases():
    with Pool(environment.find_keras(None), Limits()) as pool:
        return {case.id: case for case in pool.ask("numpy", Select(installed_sources()))}


def test_each_backends_record_stays_under_12_mb():
    """A command reads it whole before it judges a failure, which takes 0.05 s for each MB."""
    assert 0 < max(file.stat().st_size for file in BUILT_IN.iterdir()) < 12_000_000


@pytest.mark.slow
def test_no_case_was_edited_since_it_was_recorded(cases):
    records = [Record(BUILT_IN).of(file.stem) for file in BUILT_IN.iterdir()]
    lines = [line for each in records for line in each.cases.values()]
    stale = {
        line.case for line in lines if line.case in cases and line.fit != fit(cases[line.case])
    }
    assert not stale, "Run these cases, and give the run to `known record`."


@pytest.mark.slow
def test_every_name_in_a_built_in_condition_exists(cases):
    entries = ledger_files.load(ledger_files.BUILT_IN).entries
    assert misspelt_name(entries, list(cases.values())) is None


def test_a_cause_that_only_votes_show_is_not_fixed_on_one_backend():
    ledger = ledger_files.load(ledger_files.BUILT_IN)
    by_vote, alone = ledger.entry("torch-sum-uint8"), ledger.entry("ldexp-gradient-zero")

    def fixed(entry, *backends):
        path = entry.runner.partition("/")[2]
        passes = [Result(entry.example, (), f"{b}/{path}", b, path, "pass") for b in backends]
        return entry in fixed_entries(ledger, passes)

    assert not fixed(by_vote, "torch")
    assert fixed(by_vote, "torch", "jax")
    assert fixed(alone, "torch")
