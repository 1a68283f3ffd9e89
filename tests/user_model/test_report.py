"""The last line of `check`, `--require`, and what it says under a verdict."""

from dataclasses import replace

import pytest

from conformance.records.verdicts import Finding, Result
from conformance.user_model.profile import WHOLE, Input, ModelProfile, Source
from conformance.user_model.report import CheckReport, RunnerResult


def row(path, verdict="pass", counts=False, **fields):
    findings = [Finding(verdict, "no")] * (verdict != "pass")
    result = Result(WHOLE, (), f"torch/{path}", "torch", path, verdict, findings=findings, **fields)
    return RunnerResult(result, verdict == "pass", counts)


BROKEN = row("pt2", "error", inherited=True)


@pytest.mark.parametrize(
    ("exports", "require", "ok", "last"),
    [
        (
            [BROKEN],
            False,
            False,
            "1 of 2 runners failed (1 broken for every model). No export is safe.",
        ),
        ([BROKEN], True, False, "No export is safe. --require asks for a safe one."),
        ([BROKEN, row("onnx")], True, True, "1 of 3 runners failed (1 broken for every model)."),
        ([row("onnx", "error", known="mine")], True, False, "(1 accepted). No export is safe."),
        ([row("onnx", "inconclusive")], True, False, "0 of 2 runners failed. No export is safe."),
        ([row("onnx", "unavailable")], True, False, "0 of 1 runner failed. No export was tried."),
        ([row("onnx"), row("pt2", "error", counts=True)], True, False, "1 of 3 runners failed."),
    ],
)
def test_the_last_line_is_true_and_require_needs_a_safe_export(exports, require, ok, last):
    profile = ModelProfile(Source("model.keras"), [], "0")
    rows = [row("eager"), *exports]
    judged = [each.result for each in rows]
    report = CheckReport("model", profile, rows, judged, None, require=require)
    assert report.ok is ok
    assert last in report.findings().splitlines()[-1]


def _report(*rows, inputs=()):
    profile = ModelProfile(Source("model.keras"), list(inputs), "0")
    return CheckReport("model", profile, list(rows), [], None).findings()


def test_a_safe_export_says_how_it_was_made_and_run_and_what_a_plain_call_does():
    call, plain = ("model.export(input_signature=signature)",), row("litert", "error").result
    litert = replace(row("litert"), export_call=call, plain_call=plain)
    said = _report(litert, row("openvino"), inputs=[Input("b", (2,), "float32", optional=True)])
    conditions = [*call, "Without these arguments: error", "read the outputs by name", "f32"]
    assert [each for each in [*conditions, "needs every input, b too"] if each not in said] == []


def test_the_operator_that_litert_lacks_is_named():
    error = f"RuntimeError: {'Select TensorFlow op(s). ' * 20}Node 5 (FlexTensorListReserve) failed"
    failed = row("litert", "error").result
    failed = replace(failed, findings=[Finding("error", error[:400], error=error)])
    assert "operator TensorListReserve," in _report(RunnerResult(failed, False, True))
