from conformance.cases.case_info import CaseInfo
from conformance.explore.known_failures import is_explained, is_foretold
from conformance.ledger.entries import Cover, Entry, Ledger, Refusal
from conformance.records.verdicts import Finding


def link(name, **args):
    return CaseInfo(name, args, (), [{"batch": 2}], [("batch", 4)], ["float32"])


def ledger(*covers):
    return Ledger([Entry("id", "title", "keras", "a/conv", "torch/onnx", list(covers))])


def test_a_cell_is_left_out_only_where_one_of_its_layers_is_known_to_be_silently_wrong():
    known = ledger(Cover(["a/conv"], ["torch/onnx"], "wrong_value", when="strides > 1"))
    strided, plain = link("a/conv", strides=2), link("a/conv", strides=1)
    assert is_foretold(known, [link("a/dense"), strided], "torch/onnx")
    assert not is_foretold(known, [link("a/dense"), plain], "torch/onnx")
    assert not is_foretold(known, [strided], "torch/jit_trace")


def test_a_layer_that_is_known_to_infer_a_wrong_shape_foretells_a_failure_of_the_next():
    known = ledger(Cover(["a/conv"], ["*/shapes"], "wrong_inference"))
    assert is_foretold(known, [link("a/conv"), link("a/dense")], "numpy/eager")
    assert not is_foretold(known, [link("a/dense"), link("a/conv")], "numpy/eager")


def test_a_known_error_explains_only_the_same_error_in_a_model_with_that_layer():
    known = ledger(Cover(["a/conv"], ["torch/onnx"], "error", "export", "too small"))
    same, other = (Finding("error", text, stage="export") for text in ("too small", "too big"))
    assert not is_foretold(known, [link("a/conv")], "torch/onnx")
    assert is_explained(known, [link("a/conv")], "torch/onnx", same)
    assert not is_explained(known, [link("a/conv")], "torch/onnx", other)
    assert not is_explained(known, [link("a/dense")], "torch/onnx", same)


def test_a_refusal_of_one_layer_holds_in_a_model_with_that_layer():
    known = Ledger(refusals=[Refusal(["*/clone"], "no lambdas", "The guide.", ("a/lambda",))])
    refused = Finding("error", "no lambdas", stage="export", error="ValueError: no lambdas")
    assert is_explained(known, [link("a/dense"), link("a/lambda")], "torch/clone", refused)
    assert not is_explained(known, [link("a/dense")], "torch/clone", refused)
