from types import SimpleNamespace

import numpy as np

from conformance import Tensor, case
from conformance.cases.case import Case
from conformance.cases.weights_and_inputs import Data

GRID = case(x=Tensor("batch", "steps", 4), masking=True, spatial=1, name="g")(lambda x: x)
SIZES = {"batch": 4, "steps": 7}


def variable(name, *shape, dtype="float32"):
    return SimpleNamespace(name=name, shape=shape, dtype=dtype)


def inputs(*variant, seed=1):
    return Data(Case(GRID, (), frozenset(variant)), seed, []).inputs(SIZES)


def test_weights_are_never_the_defaults_that_hide_faults():
    made = [variable("kernel", 400, 9), variable("bias", 50), variable("moving_variance", 50)]
    kernel, bias, variance, count = Data(
        Case(GRID, ()), 1, [*made, variable("count", dtype="int32")]
    ).weights
    assert 0.045 < kernel.std() < 0.055
    assert np.all(bias != 0)
    assert 0.5 <= variance.min() < variance.max() <= 1.5
    assert count is None


def test_inputs_follow_the_seed():
    assert np.array_equal(inputs(), inputs())
    assert not np.array_equal(inputs(), inputs(seed=2))


def test_masks_have_padded_fully_masked_and_whole_rows():
    kept = inputs("masked").any(axis=-1).astype(int)
    assert kept.tolist() == [[1, 1, 1, 1, 0, 0, 0], [0, 1, 1, 1, 1, 0, 1], [0] * 7, [1] * 7]
    assert inputs("mask_consumed").any(axis=(1, 2)).all()


def test_variants_move_the_channels_and_scale_the_values():
    assert inputs("channels_first").shape == (4, 4, 7)
    assert np.allclose(inputs("large"), inputs() * 100)
