"""The variants that give a case the values and sizes which random draws never hit."""

from dataclasses import replace

import numpy as np
import pytest

from conformance import Dim, Tensor, case
from conformance.cases import ids, variants
from conformance.cases.grid import Kind, make_grid
from conformance.cases.ranks import Rank, pick
from conformance.cases.weights_and_inputs import Data
from conformance.errors import UsageError

STEPS = Tensor("batch", Dim("steps", multiple=2), 4)
LAYER = case(x=STEPS, name="g", formula=lambda x: x, masking=True)(lambda x: x)
OP = make_grid(
    lambda x, input: x,
    "g",
    {"x": lambda input: Tensor("batch", "steps", 4, dtype=input)},
    vary={"input": ["float32", "int32"]},
    kind=Kind.OP,
    hard=[*variants.AXES["values"], "scalar"],
)


def inputs(grid, case_id):
    found = ids.parse(case_id, {"g": grid})
    return Data(found, 0, []).inputs(found.sizes[-1])


def picked(grid):
    return {found.id for found in pick(grid, Rank.CROSSED)}


def built_in(grid):
    return replace(grid, sampling=replace(grid.sampling, built_in=True))


def test_each_variant_of_values_holds_what_it_is_named_after():
    edges = inputs(OP, "g@edges")
    assert {-1, 0, 1} <= set(edges.flat) and np.signbit(edges[edges == 0]).any()
    assert {np.inf, -np.inf} <= set(inputs(OP, "g@infinite").flat)
    assert 0 < np.isnan(inputs(OP, "g@nan")).mean() < 0.5
    with np.errstate(all="ignore"):
        assert np.isinf(inputs(OP, "g@huge") ** 2).all()
        assert inputs(OP, "g@tiny").all() and not (inputs(OP, "g@tiny") ** 2).any()
    assert inputs(OP, "g[input=int32]@limits").max() == np.iinfo("int32").max


def test_each_variant_of_size_keeps_the_limits_of_the_dimensions():
    assert inputs(LAYER, "g@empty").shape[0] == 0
    assert inputs(LAYER, "g@long").shape[1] == 132
    assert inputs(OP, "g@scalar").shape == ()
    (tensor,) = ids.parse("g@static_even", {"g": LAYER}).tensors
    assert not tensor.dims and tensor.axes[1] % 2 == 0


@pytest.mark.parametrize(
    ("grid", "case_id"),
    [
        (OP, "g@limits"),  # Its input is a float.
        (OP, "g@empty"),  # Its row does not list it.
        (LAYER, "g@nan"),  # It computes, and Keras does not say what it makes of NaN.
        (LAYER, "g@two_policies"),
        (LAYER, "g@masked+edges"),
    ],
)
def test_a_variant_with_no_right_answer_is_no_case(grid, case_id):
    with pytest.raises(UsageError, match="not a legal case"):
        ids.parse(case_id, {"g": grid})


def test_the_tiers_pick_them_for_built_in_grids_only():
    mixed = "g@mask_consumed+mixed_float16+two_policies"
    added = picked(built_in(LAYER)) - picked(LAYER)
    assert added == {"g@edges", "g@empty", "g@long", "g@static_even", mixed}
    assert {"g@nan", "g[input=int32]@limits"} <= picked(built_in(OP))
