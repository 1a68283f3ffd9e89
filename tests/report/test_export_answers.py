"""The answer to "Can I export this layer?"."""

from dataclasses import replace

import pytest
from fake_observations import entry, info, judge, raises, right, seen, wrong

from conformance.ledger.entries import Cover, Entry, Ledger, Refusal
from conformance.records.observation import Extras, Spec
from conformance.report.export_answers import answers

ONNX, LAYER = "torch/onnx", "family/layer"
REFUSED = {"failure": raises("no dynamic length", "export")}
PLAIN = {"units": 1, "mask": False}


def answer(*cells, entries=(), eager=right):
    """Each cell is a case, with the fields of its observation or the observation itself."""
    ledger = Ledger(list(entries), [Refusal([ONNX], "no dynamic length", "its docs")])
    results = []
    for case, fields in cells:
        export = seen(**{"runner": ONNX, **fields}) if isinstance(fields, dict) else fields
        observed = seen("torch/eager", eager, right, case.id), replace(export, case=case.id)
        results += judge(*observed, case=case, ledger=ledger).values()
    cases = {case.id: case for case, _ in cells}
    (found,) = answers("Layer", results, cases, {each.id: each for each in entries})
    return found


def changed(**args):
    listed = ",".join(f"{name}={value}" for name, value in args.items())
    return info(f"{LAYER}[{listed}]", PLAIN | args)


def test_a_refused_default_gives_its_reason_and_another_cases_error_stays_apart():
    batch_only = replace(info(f"{LAYER}@batch_only", PLAIN, ("batch_only",)), axes=[("batch", 5)])
    found = answer(
        (info(args=PLAIN), REFUSED),
        (changed(units=2), REFUSED),
        (batch_only, {}),
        (info(f"{LAYER}@float16", PLAIN, ("float16",)), {"failure": raises("no QR", "build")}),
    )
    (first, (refusal,)), (second, _) = found.defaults
    assert (first.outcome, first.dynamic) == ("refused", ["batch", "steps"])
    assert "no dynamic length (its docs)" in refusal.words and refusal.cases == 2
    assert (second.outcome, second.dynamic) == ("pass", ["batch"])
    assert [each.words for each in found.exceptions] == ["ValueError: no QR"]


def audited(**extras):
    plain = seen(ONNX)
    calls = [replace(call, extras=Extras(**extras)) for call in plain.calls]
    return replace(plain, calls=calls)


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [
        (audited(undeclared=["a loop says nothing of its result"]), "undeclared"),
        ({"declared": [Spec(None, "float32")]}, "undeclared"),
        (audited(false_claims=["an output of Loop is declared as (1,), and is (2,)"]), "wrong"),
        ({"declared": [Spec((7, 7), "float32")]}, "wrong"),
    ],
)
def test_a_missing_declaration_is_no_wrong_result_and_a_false_one_is(cell, outcome):
    found = answer((info(args=PLAIN), {}), (changed(units=2), cell))
    assert found.defaults[0][0].outcome == "pass"
    assert [each.outcome for each in found.exceptions] == [outcome]


@pytest.mark.parametrize(
    ("case", "fields", "entries", "condition"),
    [
        (changed(mask=True), {}, [], "seen only when mask is True"),
        (changed(units=2, mask=True), {}, [], "too few to tell which argument matters"),
        (changed(units=2, mask=True), {}, [entry(ONNX, "wrong_value", when="mask")], "when `mask`"),
        (info(args=PLAIN), {"runner": f"{ONNX}[opset=17]"}, [], "with `opset=17`"),
    ],
)
def test_an_exception_has_only_a_condition_that_is_borne_out(case, fields, entries, condition):
    found = answer((info(args=PLAIN), {}), (case, {"gives": wrong, **fields}), entries=entries)
    assert [each.condition for each in found.exceptions] == [condition]


def test_where_the_default_fails_a_case_that_passes_is_named():
    found = answer((info(args=PLAIN), REFUSED), (changed(units=2), {}))
    assert found.way_out.cell == (f"{LAYER}[units=2]", ONNX)


def test_an_export_that_copies_a_wrong_eager_is_no_yes():
    found = answer((info(), {"gives": wrong}), eager=wrong)
    assert (found.defaults[0][0].outcome, found.passing) == ("copies", 0)


@pytest.mark.parametrize(
    ("case", "runner", "cause", "remedy"),
    [
        ("pooling/max_pooling1d", ONNX, "traced-same-padding", "pooling"),
        ("convolution/conv2d", "torch/onnx_dynamo", "traced-same-padding", "convolutions"),
        ("convolution/conv2d", "torch/pt2", "traced-same-padding", None),
        ("image/resizing", ONNX, "onnx-missing-torch-operators", None),
        ("convolution/conv2d", ONNX, "another-cause", None),
        ("recurrent/lstm", ONNX, None, "recurrent_operators"),
        ("recurrent/conv_lstm2d", ONNX, None, None),
    ],
)
def test_a_remedy_is_named_only_for_its_cause_format_and_kind_of_layer(case, runner, cause, remedy):
    fields = {"runner": runner} | ({"gives": wrong} if cause else REFUSED)
    covers = [Cover([case], [runner], "wrong_value")]
    entries = [Entry(cause, "A title", "keras", case, runner, covers)] if cause else []
    ((_, (obstacle,)),) = answer((info(case), fields), entries=entries).defaults
    named = [words.partition(":")[0] for words in obstacle.remedies]
    assert named == [f"`export --format onnx` tries `{remedy}`"] * bool(remedy)
