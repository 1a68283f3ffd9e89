"""Whether a cell that fails on both sides of a change is worse, better or only other."""

import numpy as np
import pytest
from fake_observations import SIZES, entry, info, raises, right, seen, stored, wrong

from conformance.gate.acceptance import Acceptance
from conformance.gate.comparison import Outcome
from conformance.gate.findings import sort_out
from conformance.judge.weigh import mended, weigh
from conformance.ledger.entries import Ledger
from conformance.records.observation import Call, Observation, Spec

LEDGER = Ledger(
    [
        entry("torch/onnx", "error", "first", error="first"),
        entry("torch/onnx", "error", "second", error="second"),
    ]
)


def off(by):
    return lambda sizes: right(sizes) + np.float32(by)


def wrong_at_first(sizes):
    return wrong(sizes) if sizes == SIZES[0] else right(sizes)


def sides(tmp_path, before, now):
    stores, results = [], []
    for name, gives in {"before": before, "now": now}.items():
        cell = seen("torch/onnx", gives) if callable(gives) else seen("torch/onnx", failure=gives)
        stores.append(
            stored(tmp_path / name, seen("torch/eager", formula=right), cell, ledger=LEDGER)
        )
        results.append(next(r for r in stores[-1].read_results() if r.path == "onnx"))
    return stores, results


def weighed(tmp_path, before, now):
    stores, results = sides(tmp_path, before, now)
    return weigh(*stores, info(), *results)[0], mended(*results)


@pytest.mark.parametrize(
    ("before", "now", "weight"),
    [
        (right, wrong, "regression"),
        (wrong, right, "fix"),
        (wrong, wrong, "same"),
        (wrong_at_first, wrong, "regression"),
        (wrong, wrong_at_first, "fix"),
        (off(0.01), off(0.5), "regression"),
        (off(0.5), off(0.01), "fix"),
        (off(0.5), off(-0.5), "change"),
        (raises("one thing", "export"), raises("another", "export"), "change"),
        (raises("one thing", "export"), wrong, "regression"),
        (wrong, raises("refused", "export"), "change"),
        (wrong_at_first, raises("refused", "export"), "regression"),
    ],
)
def test_a_cell_is_weighed_by_where_and_how_far_it_is_wrong(tmp_path, before, now, weight):
    assert weighed(tmp_path, before, now)[0] == weight


def test_a_fix_that_uncovers_a_known_fault_is_a_fix_and_names_its_entry(tmp_path):
    found = weighed(tmp_path, raises("first", "export"), raises("second", "load"))
    assert found == ("fix", ["first"])


@pytest.mark.parametrize(
    ("words", "is_fixed_elsewhere", "fixes"),
    [("first, reworded", True, 2), ("first, reworded", False, 0), ("third", True, 1)],
)
def test_a_known_fault_that_changes_its_form_with_a_fix_is_part_of_that_fix(
    tmp_path, words, is_fixed_elsewhere, fixes
):
    stores, (then, now) = sides(tmp_path / "a", raises("first", "export"), raises(words, "export"))
    weight, now = weigh(*stores, info(), then, now)
    outcome = Outcome(weighed={weight: [(then, now)]})
    outcome.of("fix").extend([tuple(sides(tmp_path / "b", wrong, right)[1])] * is_fixed_elsewhere)
    found = sort_out(outcome, [], Acceptance(Ledger(), [], []))
    assert weight == "change" and len(found.fixed) == fixes
    assert len(found.otherwise) == (fixes < 2)


@pytest.mark.parametrize(("dtype", "weight"), [("float16", "same"), ("float32", "regression")])
def test_a_false_inference_that_a_mended_model_brings_to_light_is_no_regression(
    tmp_path, dtype, weight
):
    stores, results, model = [], [], lambda _: raises("no")
    for name, gives, declares in (("before", model, dtype), ("now", right, "float16")):
        spec, calls = Spec((None, None), declares), [*map(Call, SIZES)]
        shapes = Observation("family/layer", "torch/shapes", calls=calls, declared=[spec])
        stores.append(stored(tmp_path / name, seen("torch/eager", gives, right), shapes))
        results.append(next(r for r in stores[-1].read_results() if r.path == "shapes"))
    assert results[1].verdict == "wrong_inference"
    assert weigh(*stores, info(), *results)[0] == weight
