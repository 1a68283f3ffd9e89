"""The answer to "Can I export this?"."""

from dataclasses import replace

import pytest
from fake_observations import entry, info, judge, raises, right, seen, wrong

from conformance.cases.grid import Kind
from conformance.ledger.entries import Cover, Entry, Ledger, Refusal
from conformance.records.observation import Extras, Spec
from conformance.records.run_folder import Header
from conformance.report.closing_notes import closing_notes
from conformance.report.export_answers import answers

ONNX, LAYER = "torch/onnx", "family/layer"
REFUSED = {"failure": raises("no dynamic length", "export")}
PLAIN = {"units": 1, "mask": False}


def answer(*cells, **options):
    (found,) = answers(*run(*cells, **options))["Layer"]
    return found


def run(*cells, entries=(), eager=right):
    """Each cell is a case, with the fields of its observation or the observation itself."""
    ledger = Ledger(list(entries), [Refusal([ONNX], "no dynamic length", "its docs")])
    results = []
    for case, fields in cells:
        export = seen(**{"runner": ONNX, **fields}) if isinstance(fields, dict) else fields
        export = replace(export, case=case.id, layers=export.layers or ("Layer",))
        observed = seen("torch/eager", eager, right, case.id), export
        results += judge(*observed, case=case, ledger=ledger).values()
    cases = {case.id: case for case, _ in cells}
    return results, cases, {each.id: each for each in entries}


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
    assert (first.outcome, first.axes) == ("refused", "with batch and steps dynamic")
    assert "no dynamic length (its docs)" in refusal.words and refusal.cases == 2
    assert (second.outcome, second.axes) == ("pass", "with only batch dynamic")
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
        (changed(mask=True), {}, [], "only when mask is True"),
        (changed(units=2, mask=True), {}, [], ""),
        (changed(units=2, mask=True), {}, [entry(ONNX, "wrong_value", when="mask")], ""),
        (info(args=PLAIN), {"runner": f"{ONNX}[opset=17]"}, [], "only with opset=17"),
    ],
)
def test_an_exception_has_only_a_condition_that_is_borne_out(case, fields, entries, condition):
    found = answer((info(args=PLAIN), {}), (case, {"gives": wrong, **fields}), entries=entries)
    assert [each.condition for each in found.exceptions] == [condition]


def test_where_the_default_fails_a_case_that_passes_is_named():
    found = answer((info(args=PLAIN), REFUSED), (changed(units=2), {}))
    assert found.way_out.cell == (f"{LAYER}[units=2]", ONNX)


def test_a_wrong_model_is_shown_under_the_layer_that_no_passing_sibling_has():
    other = (info("family/other"), {"layers": ("Other",)})
    plain = (info("models/own"), {"layers": ("Other",)})
    model = (info("models/own[body=layer]"), {"gives": wrong, "layers": ("Layer", "Other")})
    found = answers(*run((info(), {}), other, plain, model))
    (layer,), (other,) = found["Layer"], found["Other"]
    assert [(each.outcome, each.example[0]) for each in layer.in_models] == [("wrong", model[0].id)]
    assert (layer.silent, other.silent, other.in_models) == (1, 0, [])


def test_a_cell_that_raises_is_not_explained_by_the_title_of_a_silent_fault():
    covers = [Cover([LAYER], [ONNX], verdict) for verdict in ("wrong_value", "error")]
    entries = [Entry("loop", "It silently loses its end", "keras", LAYER, ONNX, covers)]
    cells = (info(), {"gives": wrong}), (changed(units=2), {"failure": raises("Guard failed")})
    found = answer(*cells, entries=entries)
    ((_, (silent,)),), (loud,) = found.defaults, found.exceptions
    assert silent.title == "It silently loses its end"
    assert (loud.outcome, loud.words, loud.title) == ("raises", "ValueError: Guard failed", "loop")


def test_the_terminal_answers_for_the_op_that_was_asked_about_and_not_for_its_wrapper():
    wrapped = {"layers": ("Wrapped",)}
    results, cases, _ = run(
        (info("ops/top_k", kind=Kind.OP), wrapped),
        (info("ops/sort", kind=Kind.OP), wrapped),
        (info("operands/forms[op=top_k]", {"op": "top_k"}, kind=Kind.OP), {"gives": wrong}),
    )
    header = Header(0, {"keras": "3.16.0"}, "", "", layers=["keras.ops.top_k"], complete=True)
    _, question, *lines = closing_notes(results, cases, [], header)
    assert question == "Can I export ops.top_k?"
    assert [" ".join(line.split()) for line in lines[:3]] == [
        "torch/onnx passes in 1 of 2 cases; SILENTLY WRONG in 1 case",
        "default Yes with batch and steps dynamic",
        "exception silently wrong in 1 case. See operands/forms[op=top_k]",
    ]
    assert len(lines) == 4
    absent = closing_notes(results, cases, [], replace(header, layers=["ops.image.resize"]))
    assert list(absent)[1:] == ["Can I export ops.resize?", "  This run has no export of it."]


def test_an_export_that_copies_a_wrong_eager_is_no_yes():
    found = answer((info(), {"gives": wrong}), eager=wrong)
    assert (found.defaults[0][0].outcome, found.passing) == ("copies", 0)


@pytest.mark.parametrize(
    ("case", "runner", "cause", "remedy"),
    [
        ("pooling/max_pooling1d", ONNX, "traced-same-padding", "pooling"),
        ("convolution/conv2d", "torch/onnx_dynamo", "traced-same-padding", "convolutions"),
        ("convolution/conv2d", "torch/pt2", "traced-same-padding", "convolutions"),
        ("convolution/conv2d", "torch/jit_trace", "traced-same-padding", None),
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
    format = "pt2" if runner == "torch/pt2" else "onnx"
    assert named == [f"`export --format {format}` tries `{remedy}`"] * bool(remedy)
