from dataclasses import replace

import msgspec
import numpy as np
import pytest
from fake_observations import (
    SIZES,
    entry,
    info,
    judge,
    outputs,
    raises,
    right,
    seen,
    verdicts,
    wrong,
)

from conformance.cases.grid import Kind
from conformance.judge.stored_runs import fixed_entries
from conformance.ledger.entries import Ledger, Refusal
from conformance.records.observation import Call, Expectation, Observation, Spec, Use

EAGER = seen("torch/eager", formula=right)


def only_at(row, other):
    return lambda sizes: other(sizes) if sizes == SIZES[row] else right(sizes)


def test_a_formula_outvotes_backends_that_all_agree():
    found = verdicts(seen("torch/eager", wrong, right), seen("numpy/eager", wrong, right))
    assert set(found.values()) == {"wrong_value"}


def test_the_majority_blames_the_odd_one_out():
    found = verdicts(seen("torch/eager", wrong), seen("numpy/eager"), seen("tensorflow/eager"))
    assert found == {
        "torch/eager": "wrong_value",
        "numpy/eager": "pass",
        "tensorflow/eager": "pass",
    }


def test_a_tie_fails_on_both_sides_and_says_so():
    for result in judge(seen("torch/eager", wrong), seen("numpy/eager")).values():
        assert result.verdict == "wrong_value"
        assert result.findings[0].tie


@pytest.mark.parametrize(("spread", "verdict"), [(2e-5, "pass"), (0, "wrong_value")])
def test_a_witness_that_measured_nothing_gets_the_others_tolerance(spread, verdict):
    calls = [Call(s, outputs(right(s), np.full_like(right(s), spread))) for s in SIZES]
    witness = seen("numpy/eager", lambda s: right(s) + np.float32(1e-4), borrows_spread=True)
    found = verdicts(replace(seen("torch/eager"), calls=calls), witness)
    assert set(found.values()) == {verdict}


def test_a_file_that_a_plain_load_refuses_fails_though_its_outputs_are_right():
    use = Use("a plain load", failure=raises("no such loss", "load"))
    result = judge(EAGER, seen("torch/keras_file", uses=[use]))["torch/keras_file"]
    assert (result.verdict, result.findings[0].detail) == ("error", "ValueError: no such loss")


def test_without_a_witness_eager_is_inconclusive_and_exports_are_still_judged():
    found = verdicts(seen("torch/eager"), seen("torch/onnx", wrong))
    assert found == {"torch/eager": "inconclusive", "torch/onnx": "wrong_value"}


def test_numpy_is_no_witness_for_jax_where_it_borrows_from_it():
    both = [seen(f"{backend}/eager", layers=("Conv2D",)) for backend in ("jax", "numpy")]
    assert set(verdicts(*both).values()) == {"inconclusive"}
    assert judge(*both, seen("torch/eager", wrong))["torch/eager"].findings[0].tie


def test_a_backend_that_is_known_to_be_wrong_has_no_vote():
    ledger = Ledger([entry("numpy/eager", "wrong_value")])
    found = judge(seen("numpy/eager", wrong), seen("torch/eager"), ledger=ledger)
    assert found["torch/eager"].verdict == "inconclusive"
    assert found["numpy/eager"].known == "cause"
    assert found["numpy/eager"].voters == ("torch",)


def test_an_export_that_copies_a_wrong_eager_is_marked_and_a_right_one_is_not():
    found = judge(seen("torch/eager", wrong, right), seen("torch/onnx", wrong), seen("torch/pt2"))
    assert (found["torch/onnx"].verdict, found["torch/onnx"].copies) == ("pass", "torch/eager")
    assert (found["torch/pt2"].verdict, found["torch/pt2"].copies) == ("pass", None)


def test_when_eager_raises_other_paths_meet_the_formula_or_name_their_blocker():
    def broken(sizes):
        return raises("no")

    assert (
        verdicts(seen("torch/eager", broken, right), seen("torch/onnx", wrong))["torch/onnx"]
        == "wrong_value"
    )
    blocked = judge(seen("torch/eager", broken), seen("torch/onnx"))["torch/onnx"]
    assert blocked.verdict == "inconclusive"
    assert "torch/eager" in blocked.findings[0].detail


def test_a_reload_of_a_random_layer_is_not_blamed_for_differing_from_a_wrong_eager():
    eager = seen("torch/eager", wrong)
    again = [Expectation("the same seed again", outputs(right(sizes))) for sizes in SIZES]
    calls = [replace(call, laws=[law]) for call, law in zip(eager.calls, again, strict=True)]
    found = verdicts(replace(eager, calls=calls), seen("torch/keras_file"), case=info(random=True))
    assert found == {"torch/eager": "wrong_value", "torch/keras_file": "inconclusive"}


def test_an_export_of_a_model_that_cannot_run_shares_its_cause():
    ledger = Ledger([entry("torch/eager", "error", error="no")])
    eager = seen("torch/eager", lambda sizes: raises("no"))
    found = judge(eager, seen("torch/onnx", failure=raises("wrapped", "export")), ledger=ledger)
    assert found["torch/onnx"].known == "cause"


@pytest.mark.parametrize(
    ("gives", "listens"),
    [(lambda s: right(s) * 0, True), (lambda s: right(s) * np.nan, True), (right, False)],
)
def test_agreement_on_zeros_on_nan_or_on_a_constant_proves_nothing(gives, listens):
    cells = seen("torch/eager", gives, gives, listens=listens), seen("torch/onnx", gives)
    assert set(verdicts(*cells).values()) == {"inconclusive"}
    assert set(verdicts(*cells, case=info(vacuous=True)).values()) == {"pass"}


def test_an_artifact_that_rejects_only_some_sizes_has_a_frozen_dimension():
    def rejects(sizes):
        return raises("bad size")

    assert verdicts(EAGER, seen("torch/onnx", only_at(1, rejects)))["torch/onnx"] == "frozen_dim"
    assert verdicts(EAGER, seen("torch/predict", only_at(1, rejects)))["torch/predict"] == "error"
    assert verdicts(EAGER, seen("torch/onnx", rejects))["torch/onnx"] == "error"
    frozen = seen("torch/onnx", rejects, declared_inputs=[Spec((1, 1), "float32")])
    assert verdicts(EAGER, frozen)["torch/onnx"] == "frozen_dim"


@pytest.mark.parametrize(
    ("spec", "verdict"),
    [
        (Spec((None, None), "float32"), "pass"),
        (Spec((None, 5), "float32"), "wrong_inference"),
        (Spec((None,), "float32"), "wrong_inference"),
        (Spec(None, "float32"), "wrong_inference"),
        (Spec((None, None), "float16"), "wrong_inference"),
    ],
)
def test_what_keras_and_an_artifact_declare_must_hold_at_every_size(spec, verdict):
    shapes = Observation("family/layer", "torch/shapes", calls=[*map(Call, SIZES)], declared=[spec])
    found = verdicts(EAGER, shapes, seen("torch/onnx", declared=[spec]))
    assert found["torch/shapes"] == found["torch/onnx"] == verdict


def test_an_export_must_keep_the_dtype():
    wide = seen("torch/onnx", lambda sizes: right(sizes).astype("float64"))
    assert verdicts(EAGER, wide)["torch/onnx"] == "wrong_dtype"


@pytest.mark.parametrize(
    "evidence",
    [
        {"laws": [Expectation("a twin", outputs(wrong(SIZES[0])))]},
        {"properties": {"sums_to_one": False}},
        {"changed": ["its input"]},
    ],
)
def test_laws_properties_and_side_effects_fail_a_cell_that_wins_the_vote(evidence):
    own = seen("torch/eager")
    own = replace(own, calls=[replace(own.calls[0], **evidence), own.calls[1]])
    assert verdicts(own, seen("numpy/eager"))["torch/eager"] == "wrong_value"


def test_a_known_error_at_one_size_cannot_hide_a_wrong_value_at_another():
    ledger = Ledger([entry("torch/onnx", "frozen_dim", error="bad size")])
    known = seen("torch/onnx", only_at(1, lambda sizes: raises("bad size")))
    assert judge(EAGER, known, ledger=ledger)["torch/onnx"].known == "cause"
    both = seen("torch/onnx", lambda s: raises("bad size") if s == SIZES[1] else wrong(s))
    assert judge(EAGER, both, ledger=ledger)["torch/onnx"].is_new


def test_an_entry_covers_only_the_sizes_that_it_names():
    ledger = Ledger([entry("torch/onnx", "wrong_value", when="any(s % 2 == 0 for s in sizes)")])
    assert not judge(EAGER, seen("torch/onnx", only_at(1, wrong)), ledger=ledger)[
        "torch/onnx"
    ].is_new
    assert judge(EAGER, seen("torch/onnx", wrong), ledger=ledger)["torch/onnx"].is_new


def test_an_entry_whose_example_passes_is_fixed():
    ledger = Ledger([entry("torch/onnx", "wrong_value")])
    for gives, fixed in ((right, ledger.entries), (wrong, [])):
        found = judge(EAGER, seen("torch/onnx", gives), ledger=ledger)
        assert fixed_entries(ledger, list(found.values())) == fixed


@pytest.mark.parametrize("field", ["repeats", "every_cpu"])
def test_a_pass_does_not_fix_an_entry_that_shows_only_at_times(field):
    ledger = Ledger([msgspec.structs.replace(entry("torch/onnx", "wrong_value"), **{field: False})])
    found = judge(EAGER, seen("torch/onnx", right), ledger=ledger)
    assert fixed_entries(ledger, list(found.values())) == []


def test_only_a_listed_refusal_is_unsupported():
    refusing = seen("torch/onnx", failure=raises("RNNs are not supported", "export"))
    ledger = Ledger(refusals=[Refusal(["torch/*"], "RNNs are not", "the docs")])
    assert verdicts(EAGER, refusing)["torch/onnx"] == "error"
    assert verdicts(EAGER, refusing, ledger=ledger)["torch/onnx"] == "unsupported"


@pytest.mark.parametrize(
    ("keras", "verdict"), [("3.10.0", "unavailable"), ("3.16.0", "error"), ("3.17.0.dev1", "error")]
)
def test_a_missing_api_is_excused_only_on_an_older_keras(keras, verdict):
    missing = seen("torch/eager", failure=raises("no attribute", "build", "missing_api"))
    assert verdicts(missing, keras=keras)["torch/eager"] == verdict


def test_an_output_in_16_bits_gets_no_wider_tolerance_than_its_case():
    def rounded(sizes):
        return right(sizes).astype("float16")

    assert verdicts(seen("torch/eager", rounded, formula=right)) == {"torch/eager": "wrong_value"}


def test_a_routine_must_give_the_precision_of_its_case():
    def whole(sizes):
        return np.round(right(sizes)).astype("float16")

    eager, routine = seen("torch/eager", whole, formula=whole), info(kind=Kind.ROUTINE)
    assert verdicts(eager, case=routine) == {"torch/eager": "wrong_dtype"}
    assert verdicts(eager, case=replace(routine, precision="float16")) == {"torch/eager": "pass"}


def test_a_check_that_raised_is_missing_evidence():
    eager = seen("torch/eager", formula=right)
    unchecked = replace(eager, calls=[replace(c, unchecked=["a law raises"]) for c in eager.calls])
    assert verdicts(unchecked) == {"torch/eager": "inconclusive"}


def test_a_reference_backend_is_right_against_any_majority():
    observed = [seen("torch/eager", wrong), seen("jax/eager"), seen("tensorflow/eager")]
    found = verdicts(*observed, case=info(reference="torch"))
    assert list(found.values()) == ["pass", "wrong_value", "wrong_value"]
