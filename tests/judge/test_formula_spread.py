"""A cell that passes in its own run passes in a merged one, whichever backend comes first."""

import numpy as np
import pytest

from conformance.cases.case_info import CaseInfo
from conformance.judge.vote import Vote
from conformance.ledger.entries import Ledger
from conformance.records.observation import Call, Expectation, Observation, Output

SIZES = {"batch": 2}
CASE = CaseInfo("mine/sum", {}, (), [SIZES], [("batch",)], ["float32"])
RIGHT = np.ones(2, "float32")


def outputs(error, spread=None):
    return [Output("", "float32", RIGHT + np.float32(error), spread)]


def seen(backend, error, spread):
    formula = Expectation("the formula", outputs(0, spread))
    call = Call(SIZES, outputs(error, spread), formula=formula)
    return Observation(CASE.id, f"{backend}/eager", calls=[call])


@pytest.mark.parametrize("order", [("jax", "torch"), ("torch", "jax")])
def test_the_spread_of_the_formula_counts_if_any_backend_has_measured_it(order):
    both = {"jax": seen("jax", 0, None), "torch": seen("torch", 5e-5, np.full(2, 1e-5))}
    vote = Vote(CASE, {backend: both[backend] for backend in order}, Ledger())
    assert not vote.decide(0, outputs(5e-5), "torch").comparison.differs
    assert vote.decide(0, outputs(5e-4), "torch").comparison.differs
