"""What an artifact promises of its inputs and outputs, and of the inside of its subgraphs."""

import numpy as np
import onnx
import pytest

from conformance.runners._interface import broken_inputs, broken_outputs
from conformance.runners._onnx_audit import audit, open_up

PROMISED = [("ids", "int32"), ("mask", "bool")]


@pytest.mark.parametrize(
    ("found", "ordered", "fault"),
    [
        (PROMISED, True, None),
        (PROMISED[1:], True, None),
        (PROMISED[::-1], False, None),
        (PROMISED[::-1], True, "in the order"),
        ([("args_0", "int32"), ("mask", "bool")], False, "are called"),
        ([("ids", "int32"), ("ids", "bool")], False, "are called"),
        ([("ids", "float32"), ("mask", "bool")], True, "declared as float32, not int32"),
    ],
)
def test_inputs_keep_their_names_order_and_dtypes_but_may_be_dropped(found, ordered, fault):
    said = broken_inputs(PROMISED, found, ordered)
    assert fault in said[0] if fault else not said


def test_without_promised_names_the_dtypes_go_by_position():
    unnamed = [(None, dtype) for _, dtype in PROMISED]
    assert not broken_inputs(unnamed, [("input", "int32"), ("input", "bool")], True)
    assert broken_inputs(unnamed, [("input", "bool"), ("input", "int32")], True)


def test_only_a_dict_of_outputs_promises_names():
    assert not broken_outputs([0, 0], ["output_0", "output_1"])
    assert not broken_outputs({"b": 0, "a": 0}, ["a", "b"])
    assert broken_outputs({"b": 0, "a": 0}, ["output_0", "output_1"])


NESTED = """
<ir_version: 9, opset_import: ["" : 17]>
outer (float[n] x, bool flag, int64 turns) => (float[m] y) {
    y = Loop (turns, , x) <body = turn (int64 i, bool on, float[n] v) => (bool more, float[m] w) {
        more = Identity (on)
        w = If (flag) <
            then_branch = kept () => (float[m] a) <float[%s] inner> {
                positive = Cast <to = 9> (v)
                inner = Compress (v, positive)
                a = Identity (v)
            },
            else_branch = negated () => (float[m] b) { b = Neg (v) }
        >
    }>
}
"""


@pytest.mark.parametrize(
    ("declared", "flag", "turns", "is_false"),
    [(2, True, 2, True), (3, True, 2, False), (2, False, 2, False), (2, True, 0, False)],
)
def test_a_false_shape_in_a_branch_in_a_loop_is_found_when_it_runs(
    tmp_path, declared, flag, turns, is_false
):
    onnx.save(onnx.parser.parse_model(NESTED % declared), file := tmp_path / "model.onnx")
    x = np.array([1, 2, 3], "float32")
    feeds = {"x": x, "flag": np.array(flag), "turns": np.array(turns)}
    claims, _, (y,) = audit(open_up(str(file)), feeds)
    assert claims == ["in a subgraph, an output of Compress is not (2,)"] * is_false
    assert y.tolist() == x.tolist()
