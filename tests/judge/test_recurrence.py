"""What a second run of a failing cell shows."""

from dataclasses import replace

import pytest
from fake_observations import SIZES, entry, raises, right, seen, stored, wrong

from conformance.execute.earlier_cells import fewest
from conformance.judge.stored_runs import Attempt
from conformance.ledger.entries import Ledger

EARLIER = (("family/other", "torch/onnx"),)


def export(gives=right, **fields):
    return seen("torch/onnx", gives, **fields)


def settled(folder, alone, after=None):
    ledger = Ledger([entry("torch/onnx", "wrong_value", when="batch == 2")])
    later = [(Attempt.ALONE, alone)]
    later += [(Attempt.AFTER, replace(after, after=EARLIER))] if after else []
    eager = seen("torch/eager", formula=right)
    return stored(folder, eager, export(wrong), ledger=ledger, later=later).read_results()[1]


@pytest.mark.parametrize(
    ("alone", "verdict"),
    [
        (export(wrong), "wrong_value"),
        (export(failure=raises("jax/keras_file", kind="blocked")), "wrong_value"),
        (export(failure=raises("died", kind="crash")), "crash"),
        (export(), "inconclusive"),
        (export(lambda sizes: wrong(sizes) if sizes == SIZES[0] else right(sizes)), "inconclusive"),
    ],
    ids=["recurs", "blocked", "fails otherwise", "passes", "only the known failure"],
)
def test_a_failure_is_flaky_only_if_a_judged_rerun_has_nothing_new(tmp_path, alone, verdict):
    result = settled(tmp_path, alone)
    assert result.verdict == verdict
    assert result.flaky == result.unproven == (verdict == "inconclusive")


def test_a_failure_that_needs_an_earlier_cell_is_a_failure(tmp_path):
    result = settled(tmp_path, export(), after=export(wrong))
    assert (result.is_new, result.needs) == (True, EARLIER)


@pytest.mark.parametrize("needed", [{999}, {0}, {431}, {7, 8}, {900, 990}])
def test_the_fewest_earlier_cells_are_found(needed):
    assert fewest(range(1000), lambda cells: needed <= set(cells)) == tuple(sorted(needed))


def test_no_cell_is_named_if_none_brings_the_failure_back():
    assert fewest(range(100), lambda cells: False) == fewest([], lambda cells: True) == ()
