import numpy as np
import pytest
from fake_observations import outputs

from conformance.records.spread import MOVES, change, distance, nudged, with_spread


def moved(values, dtype="float32", seed=0, direction=1):
    return nudged(values, dtype, np.random.default_rng(seed), direction)


def spread_of(function, x):
    others = [outputs(function(moved(x, "float32", *move))) for move in MOVES]
    return with_spread(outputs(function(x)), others)[0].spread


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_float_moves_by_one_ulp_of_the_compute_dtype(dtype):
    narrow = np.random.default_rng(1).normal(scale=30, size=200).astype(dtype)
    values = narrow.astype("float32")
    after = moved(values, dtype)
    assert after.dtype == values.dtype
    assert np.array_equal(np.abs(after - values), np.spacing(np.abs(narrow)))
    assert {*np.sign(after - values)} == {-1, 1}


def test_the_moves_take_every_element_both_up_and_down():
    values = np.full(50, 1.5, "float32")
    after = np.stack([moved(values, "float32", *move) for move in MOVES])
    assert (after.min(axis=0) < values).all() and (after.max(axis=0) > values).all()


def test_zeros_integers_and_absent_weights_stay():
    after = moved({"mask": np.zeros(3, "float32"), "rest": [np.arange(3), None]})
    assert not after["mask"].any()
    assert (after["rest"][0].tolist(), after["rest"][1]) == ([0, 1, 2], None)


def test_the_spread_grows_with_how_much_the_function_magnifies_rounding():
    x = np.full(3, 1.5, "float32")
    gains = np.float32([0, 1, 1024])
    assert np.array_equal(spread_of(lambda x: (x - 1) * gains, x), gains * 2.0**-23)


def test_an_element_that_flips_has_an_infinite_spread():
    x = np.float32([3, 3.5])
    assert spread_of(lambda x: x.astype("int32"), x).tolist() == [np.inf, 0]


def test_an_output_that_never_moves_has_no_spread():
    assert spread_of(np.ones_like, np.float32([1, 2])) is None


def test_a_moved_run_of_another_shape_is_left_out():
    others = [outputs(np.float32([9])), outputs(np.float32([1, 2.5]))]
    assert with_spread(outputs(np.float32([1, 2])), others)[0].spread.tolist() == [0, 0.5]


def test_nan_and_infinity_are_near_only_to_themselves():
    first = np.float32([np.nan, np.inf, np.nan, np.inf, 1])
    second = np.float32([np.nan, np.inf, 1, -np.inf, 3])
    assert distance(first, second).tolist() == [0, 0, np.inf, np.inf, 2]


def test_a_change_is_a_share_of_the_largest_finite_value():
    (first,), (second,) = outputs(np.float32([4, 1, np.inf])), outputs(np.float32([4, 2, 0]))
    assert change(first, second) == 0.25
    assert change(first, second, least=10) == pytest.approx(0.1)
