from hypothesis import given
from hypothesis import strategies as st

from conformance import Dim
from conformance.user_model.profile import Input
from conformance.user_model.real_sizes import real_rows, with_maximum
from conformance.user_model.size_search import Sizer


def explore(inputs, runs):
    sizer = Sizer(inputs, runs, {})
    named, dims, _ = sizer.explore(sizer.start([None] * len(inputs)))
    return [each.axes for each in named], {dim.name: dim for dim in dims}


@given(st.sampled_from([1, 2, 4, 8, 32]), st.integers(1, 70))
def test_the_minimum_and_the_multiple_are_found(multiple, least):
    def runs(shapes):
        return shapes[0][1] >= least and shapes[0][1] % multiple == 0

    _, dims = explore([Input("x", ("batch", "steps"), "float32")], runs)
    assert (dims["steps"].multiple, dims["steps"].max) == (multiple, None)
    assert dims["steps"].smallest == -(-least // multiple) * multiple


def test_only_axes_that_must_agree_are_tied_though_size_1_broadcasts():
    def runs(shapes):
        (_, source), (_, target), (_, mask) = shapes
        return mask in (source, 1) and target <= 20

    names = ("source", "target", "mask")
    axes, dims = explore([Input(name, ("batch", "steps"), "int32") for name in names], runs)
    assert [each[1] for each in axes] == ["steps", "target_steps", "steps"]
    assert dims["target_steps"].max == 20


def test_an_axis_that_takes_one_size_is_fixed():
    axes, dims = explore([Input("x", ("batch", "steps"), "float32")], lambda s: s[0][1] == 28)
    assert (axes, list(dims)) == ([("batch", 28)], ["batch"])


TEXT = [Input("x", ("batch", "steps"), "int32")]
FIRST = {"batch": 2, "steps": 9}


@given(st.integers(9, 2000))
def test_a_maximum_that_a_layer_states_is_found_and_tried(limit):
    def takes(row):
        return row["steps"] <= limit

    steps = with_maximum(TEXT, Dim("steps"), [limit], FIRST, takes)
    rows = real_rows(TEXT, [Dim("batch"), steps], [limit], FIRST, takes)
    assert steps.max == limit == max(row["steps"] for row in rows)


def test_a_usual_size_and_both_sides_of_a_layers_number_are_tried():
    rows = real_rows(TEXT, [Dim("batch"), Dim("steps")], [30522, 700, 3], FIRST, lambda row: True)
    assert [tuple(row.values()) for row in rows] == [(1, 256), (1, 700), (1, 701), (32, 9)]


def test_a_batch_of_large_samples_is_smaller():
    photos = [Input("photo", ("batch", 224, 224, 3), "float32")]
    assert real_rows(photos, [Dim("batch")], [], {"batch": 2}, lambda row: True) == [{"batch": 6}]
