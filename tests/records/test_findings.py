"""A finding is data, its sentences are made from that data, and old findings regain theirs."""

from dataclasses import replace

import msgspec
import pytest
from fake_observations import SIZES, judge, seen, wrong

from conformance.judge.causes import same_failure
from conformance.records.differences import WrongDtype, WrongShape, WrongStructure, WrongValues
from conformance.records.released import upgrade_result
from conformance.records.sentences import inconclusive, make_finding
from conformance.records.verdicts import Comparison, Finding, Result

VALUES = WrongValues("[1]", 3, 8, "1.5", "1", 0.5, 1e-5)
DIFFERENCES = [
    ("outputs", VALUES, "output[1] error 0.5, tolerance 1e-05, 3 of 8 values"),
    ("outputs", WrongValues("", 1, 8, "nan", "2"), "nan for 2, 1 of 8 values"),
    ("outputs", WrongShape("", (2, 3), (2, 4)), "output has shape (2, 3), not (2, 4)"),
    ("outputs", WrongStructure(("",), ("[0]", "[1]")), "outputs (one tensor), not ([0], [1])"),
    ("dtype", WrongDtype("", "int32", "bool"), "output is int32, not bool"),
    ("stated_shape", WrongShape("", (2,), (3,)), "output should be (3,); real (2,)"),
    ("inference", WrongShape("", (2, 3), (None, 4)), "output declares (None, 4); real (2, 3)"),
    ("declaration", WrongShape("[0]", (2,), None), "output[0] declares no rank; real (2,)"),
    ("inference", WrongDtype("", "int32", "bool"), "output declares bool; real int32"),
]


def holding(*findings):
    return Result("a/b", (), "torch/onnx", "torch", "onnx", "wrong_value", findings=[*findings])


def test_the_judge_gives_the_check_the_reference_and_the_numbers():
    finding = judge(seen("torch/eager"), seen("torch/onnx", wrong))["torch/onnx"].findings[0]
    assert (finding.check, finding.references, finding.output) == ("outputs", ("torch/eager",), 0)
    assert (finding.sizes, finding.difference.wrong, finding.difference.total) == (SIZES[0], 10, 10)
    assert finding.difference.error == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize(("check", "difference", "sentence"), DIFFERENCES)
def test_each_difference_has_its_sentence_and_survives_json(check, difference, sentence):
    finding = make_finding(check, Comparison("wrong_value", difference), SIZES[0])
    assert finding.detail == sentence
    assert msgspec.json.decode(msgspec.json.encode(finding), type=Finding) == finding


@pytest.mark.parametrize(
    ("check", "verdict", "references", "against"),
    [
        ("outputs", "wrong_value", ("jax/eager", "numpy/eager"), "jax/eager and numpy/eager"),
        ("dtype", "wrong_dtype", ("torch/eager",), "torch/eager"),
        ("inference", "wrong_inference", ("torch/eager",), "torch/eager"),
        ("static_inference", "wrong_inference", ("jax/eager",), "jax/eager, for static inputs"),
        ("property", "wrong_value", ("is_sorted",), "the property is_sorted"),
        ("stated_shape", "wrong_shape", (), "the case's stated shape"),
        ("declaration", "wrong_inference", (), "the artifact's own output"),
        ("graph", "wrong_inference", (), "the artifact's graph"),
        ("weights", "wrong_value", (), "the model's weights"),
        ("side_effect", "wrong_value", (), "the state before the call"),
        ("rejection", "wrong_value", (), "the case's `raises`"),
    ],
)
def test_a_finding_stored_as_words_regains_its_check(check, verdict, references, against):
    now = make_finding(check, Comparison(verdict, reason="why"), None, references)
    assert upgrade_result(holding(Finding(verdict, "why", against=against))) == holding(now)


def test_upgrading_leaves_errors_and_todays_findings_alone():
    error = Finding("error", "boom", stage="export", error="ValueError: boom")
    law = make_finding("law", Comparison("wrong_value", VALUES), None, ("each row run alone",))
    upgraded = upgrade_result(holding(error, law, Finding("inconclusive", "all zeros")))
    assert upgraded == holding(error, law, inconclusive("all zeros"))


def raised(text, stage="export", line="export.py:7"):
    return Finding("error", text, stage=stage, error=f"ValueError: {text}", traceback=f"a\n{line}")


def test_other_sizes_and_numbers_are_the_same_failure():
    first = make_finding("outputs", Comparison("wrong_value", VALUES), SIZES[0])
    assert same_failure(first, replace(first, sizes=SIZES[1], detail="other", difference=None))
    assert same_failure(
        raised("cannot reshape 12 into (5, 3)"), raised("cannot reshape 8 into (3,)")
    )


@pytest.mark.parametrize("across_models", [False, True])
def test_another_verdict_stage_or_error_is_another_failure(across_models):
    for first, second in [
        (Finding("wrong_value", "differs"), Finding("wrong_dtype", "differs")),
        (raised("cannot reshape"), raised("cannot reshape", stage="load")),
        (raised("cannot reshape"), raised("no such op")),
        (raised("cannot reshape"), Finding("wrong_value", "differs")),
    ]:
        assert not same_failure(first, second, across_models=across_models)
        assert not same_failure(second, first, across_models=across_models)


def test_across_models_errors_that_begin_alike_on_one_line_are_the_same_failure():
    alone, inside = (raised(f"the kernel has an unknown shape in {s}") for s in ("conv", "stem"))
    assert not same_failure(alone, inside)
    assert same_failure(alone, inside, across_models=True)
    assert not same_failure(alone, replace(inside, traceback="other.py:9"), across_models=True)
