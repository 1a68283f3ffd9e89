"""Which entries a renewal takes for fixed."""

from types import SimpleNamespace

import pytest

from conformance import baseline
from conformance.ledger import files as ledger_files
from conformance.records.run_folder import Header
from conformance.records.verdicts import Result
from conformance.upkeep import closing
from conformance.upkeep.differences import Judged


@pytest.mark.parametrize("in_one_run", [True, False])
def test_a_cause_that_only_votes_show_is_gone_only_if_the_backends_met(in_one_run):
    ledger = ledger_files.load(ledger_files.BUILT_IN)
    entry = ledger.entry("torch-sum-uint8")
    first, second = (SimpleNamespace(header=Header(0, baseline.PINNED, "", day)) for day in "12")
    runs = {"torch": first, "jax": first if in_one_run else second}
    judged = Judged(
        [Result(entry.example, (), f"{name}/eager", name, "eager", "pass") for name in runs],
        {(entry.example, f"{name}/eager"): run for name, run in runs.items()},
        {},
    )
    taken_for_fixed = []

    def settle(asked):
        taken_for_fixed.extend(asked)
        return []

    trials = SimpleNamespace(ledger=ledger, settle=settle)
    closing.review([entry], judged, trials, baseline.PINNED)
    assert taken_for_fixed == [entry.id] * in_one_run
