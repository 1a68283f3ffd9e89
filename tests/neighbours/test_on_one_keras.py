"""Scripts and their edits, run by real workers."""

from dataclasses import replace

import numpy as np
import pytest

from conformance.cases.case_files import installed_sources
from conformance.errors import UsageError
from conformance.execute.pool import Limits
from conformance.execute.suite import open_setup
from conformance.ledger.entries import Ledger
from conformance.neighbours import argument_edits, claims, trials
from conformance.neighbours.answers import differences
from conformance.neighbours.edits import applied, edits_of
from conformance.neighbours.faults import Faults
from conformance.neighbours.script import split_id
from conformance.neighbours.tasks import Program
from conformance.neighbours.trials import Place

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def setup():
    with open_setup(None, Limits(), "cpu", installed_sources(), Ledger(), 0) as opened:
        yield opened


@pytest.fixture
def place(setup):
    return Place(setup.pool, "torch")


@pytest.mark.parametrize(
    "case",
    [
        *("ops/sum", "regularization/dropout@training", "random/shuffle", "optimizers/adam"),
        *("losses/huber", "training/on_batch", "docstring/ops.add[1]", "signature/layers.ELU[1]"),
    ],
)
def test_an_id_gives_its_neighbour_again_and_the_same_answer_each_time(setup, place, case):
    own = trials.recorded(place, setup.sources, case, 0)
    cheap = [edit for edit in edits_of(own, "torch") if edit.cost < 5 and "21474" not in edit.label]
    scripts = [own, *(edit.apply(own) for edit in cheap[:: len(cheap) // 12])]
    named = [applied(own, split_id(script.id)[1], "torch")[0] for script in scripts]
    first, second = trials.gather(
        [(place, list(map(trials.program, each))) for each in (scripts, named[::-1])]
    )
    assert first[0].outputs and not first[0].raised
    assert [list(differences(a, b, "")) for a, b in zip(first, second[::-1], strict=True)] == [
        []
    ] * len(scripts)
    assert any(any(differences(first[0], each, "")) for each in first)


def test_a_word_in_capitals_is_told_from_another_choice(setup, place):
    own = trials.recorded(place, setup.sources, "pooling/max_pooling1d[padding=same]", 0)
    labels = [edit.label for edit in edits_of(own, "torch") if edit.target == "padding"]
    assert len(labels) > 1
    assert [each for each in labels if each in argument_edits.in_capitals(own)] == ["padding=SAME"]


def test_a_call_that_hangs_crashes_or_takes_all_memory_costs_only_itself(place):
    fine = Program("y = 1", {}, ("y",), 0.2)
    wild = [
        "while True: pass",
        "import os; os.abort()",
        "np.ones(2**31)",
        "import time; time.sleep(9)",
    ]
    programs = [each for text in wild for each in (replace(fine, text=text), fine)]
    (answers,) = trials.gather([(place, programs)])
    assert all(answer.raised.fatal for answer in answers[::2])
    assert [answer.facts for answer in answers[1::2]] == [{"y": "1"}] * len(wild)


def test_an_edit_that_must_not_matter_is_held_to_the_call_without_it(setup, place):
    ids = ["core/dense~then:reload~then:clone", "ops/sum[axis=1]~in:dynamic", "ops/sum~x:axis0_1"]
    candidates = [claims.candidate(place, setup, each) for each in ids]
    untrue = claims.candidate(place, setup, "ops/sum~x:negated")
    candidates.append(replace(untrue, edits=(replace(untrue.edits[0], keeps=True),)))
    found = Faults(place, setup.sources, 0).judge(candidates)
    assert [bool(each.against) for each in found] == [True] * 4
    assert [each.is_silent_fault for each in found] == [False, False, False, True]


@pytest.mark.parametrize(
    "neighbour",
    [
        "keeping/rematerialized~then:reload",
        "quantization/einsum_dense_reloaded~Model:config",
        "augmentation/random_shear~then:reload",
        "augmentation/random_shear~in:predict",
        "keeping/recurrent_states[kind=ConvLSTM3D,reset=reset_states,copy=from_config]~then:clone",
        "ops/sum~x:masked~x:tensor",
        "core/lambda_forms[output_shape=lambda]~x_2:new_last_axis~in:symbolic",
        "quantization/embedding_reloaded[scheme=int8_weight_only,lora=before]~Embedding:serialized",
    ],
)
def test_weights_states_draws_and_an_undone_edit_are_no_fault(setup, place, neighbour):
    (found,) = Faults(place, setup.sources, 0).judge([claims.candidate(place, setup, neighbour)])
    assert (found.answer.outputs or found.answer.specs) and not found.is_silent_fault


@pytest.mark.parametrize("edit", ["x:nonesuch", "axis=__import__('os')", "nonesuch=1"])
def test_an_unknown_edit_is_refused_and_never_run(setup, place, edit):
    with pytest.raises(UsageError, match="has no edit"):
        claims.candidate(place, setup, f"ops/sum~{edit}")


def test_a_masked_input_hides_its_last_step_from_the_layer(setup, place):
    ids = ["recurrent/lstm~x:masked", "recurrent/lstm~x:axis1_shorter"]
    programs = [trials.program(claims.candidate(place, setup, each).script) for each in ids]
    ((masked, shorter),) = trials.gather([(place, programs)])
    np.testing.assert_allclose(masked.outputs["y"].values, shorter.outputs["y"].values, atol=1e-6)


def test_a_formula_speaks_for_an_op_that_broadcasts_and_not_for_labels_that_misfit(setup, place):
    ids = ["ops/add~x_0:axis0_1", "losses/huber~y_true:last_axis_1", "losses/huber~all:last_axis_1"]
    candidates = [claims.candidate(place, setup, each) for each in ids]
    found = Faults(place, setup.sources, 0).judge(candidates)
    assert [each.against for each in found] == ["the formula", "", "the formula"]


def test_a_formula_that_returns_no_numbers_is_no_reference(setup):
    place = Place(setup.pool, "numpy")
    candidate = claims.candidate(place, setup, "ops/full~fill_value=None")
    (found,) = Faults(place, setup.sources, 0).judge([candidate])
    assert not found.against
