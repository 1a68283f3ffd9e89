import numpy as np
import pytest
from fake_observations import outputs
from hypothesis import given
from hypothesis import strategies as st

from conformance.judge.compare import Reference
from conformance.records.observation import Output

VALUES = np.random.default_rng(0).normal(size=200).astype("float32")


def verdict(actual, expected, spread=None, dtype="float32"):
    return Reference("r", [outputs(expected, spread)], dtype).compare(0, outputs(actual)).verdict


def changed(values, index, value):
    copy = values.copy()
    copy[index] = value
    return copy


@given(st.floats(-12, 12), st.integers(0, 199))
def test_at_any_scale_rounding_passes_and_one_small_mistake_fails(exponent, index):
    expected = VALUES * np.float32(10**exponent)
    scale = np.abs(expected).max()
    assert verdict(expected + scale * np.float32(1.3e-6), expected) == "pass"
    assert (
        verdict(changed(expected, index, expected[index] + scale * 2.9e-4), expected)
        == "wrong_value"
    )


@pytest.mark.parametrize("huge", [slice(0, 1), slice(0, 140)])
def test_huge_elements_do_not_blind_the_rest(huge):
    expected = changed(VALUES, huge, -1e9)
    assert verdict(changed(expected, -1, expected[-1] + 0.05), expected) == "wrong_value"
    assert verdict(changed(expected, 0, -1e9 + 64), expected) == "pass"


def test_a_measured_spread_widens_the_tolerance_up_to_a_cap():
    actual = VALUES + np.float32(2e-4)
    assert verdict(actual, VALUES) == "wrong_value"
    assert verdict(actual, VALUES, np.full(200, 5e-5)) == "pass"
    assert verdict(actual, VALUES, np.full(200, 1e-2)) == "inconclusive"


def test_a_few_ties_are_left_out_and_the_rest_is_still_exact():
    bins = np.arange(100)
    ties = changed(np.zeros(100), 3, np.inf)
    assert verdict(changed(bins, 3, 4), bins, ties) == "pass"
    assert verdict(changed(bins, 90, 91), bins, ties) == "wrong_value"


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_non_finite_positions_are_exact(special):
    odd = changed(VALUES, 5, special)
    assert verdict(odd, odd) == "pass"
    assert verdict(odd, VALUES) == verdict(VALUES, odd) == "wrong_value"


def test_float16_may_overflow_only_where_the_true_value_does():
    expected = changed(VALUES, 0, 70000)
    assert verdict(changed(expected, 0, np.inf), expected, dtype="float16") == "pass"
    assert verdict(changed(expected, 0, -np.inf), expected, dtype="float16") == "wrong_value"
    assert verdict(changed(expected, 1, np.inf), expected, dtype="float16") == "wrong_value"


def test_a_shape_that_would_broadcast_is_wrong():
    assert verdict(np.ones((1, 3)), np.ones((2, 3))) == "wrong_shape"


def test_swapped_outputs_are_not_matched_by_best_fit():
    first, second = Output("[0]", "float32", VALUES), Output("[1]", "float32", -VALUES)
    swapped = [Output("[0]", "float32", -VALUES), Output("[1]", "float32", VALUES)]
    reference = Reference("r", [[first, second]], "float32")
    assert reference.compare(0, swapped).verdict == "wrong_value"
    assert reference.compare(0, [first]).verdict == "wrong_shape"
