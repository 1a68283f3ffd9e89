"""Ordinary models on which `check` could pass a fault, or raise an alarm over nothing."""

import json
import subprocess
import sys

import pytest
from command_line import cli, refused, results, without_tensorflow

pytestmark = pytest.mark.slow


def check(home, out, model, *paths, backend="torch"):
    flags = [f"--backend={backend}", *(f"--path={path}" for path in paths), "--out", out]
    return cli("check", model, *flags, cwd=home)


@pytest.mark.parametrize("model", ["models.py:stateful", "models.py:baked"])
def test_what_a_trace_bakes_in_fails_at_a_models_only_size(home, tmp_path, model):
    done = check(home, tmp_path, model, "onnx_legacy")
    assert [cell["verdict"] for cell in results(tmp_path).values()] == ["wrong_value"]
    assert "fails at   its fixed sizes" in done.stdout


@pytest.mark.parametrize("model", ["models.py:mixed", "rare.keras"])
def test_honest_rounding_behind_a_float32_output_passes(home, tmp_path, model):
    done = check(home, tmp_path, model, "eager", "onnx")
    assert (done.returncode, "Safe to ship: torch/onnx" in done.stdout) == (0, True), done.stdout


def test_each_column_of_a_table_gets_the_values_that_its_layer_expects(home, tmp_path):
    assert check(home, tmp_path, "models.py:table", "eager", backend="tensorflow").returncode == 0
    zips, users, income = json.loads((tmp_path / "model/study.json").read_text())["inputs"]
    assert {"10001", "94103", "60601"} <= set(zips["words"])
    assert (users["kind"], users["vocabulary"]) == ("tokens", 16)
    assert (income["mean"], income["deviation"]) == ([[5e4]], [[1e4]])


def test_a_layer_whose_config_loses_an_argument_is_blamed(home, tmp_path):
    assert check(home, tmp_path, "models.py:forgetful", "keras_file").returncode == 1
    assert [cell["blame"] for cell in results(tmp_path).values()] == [["cooled"]]


def test_a_lost_mask_and_a_fault_without_an_optional_input_are_found(home, tmp_path):
    done = check(home, tmp_path, "models.py:partly_used", "eager", "keras_file", backend="numpy")
    assert [cell["verdict"] for cell in results(tmp_path).values()] == ["wrong_value"] * 2
    assert "normal values, padded with -1.0" in done.stdout
    assert "the mask does not reach mean, so" in done.stdout
    assert "fails at   a call without b " in done.stdout


def test_a_live_model_that_a_save_changes_does_not_conform(home):
    source = """
import os
os.environ["KERAS_BACKEND"] = "numpy"
import conformance, models, numpy as np

outcome = conformance.check(models.forgetful(), backends=["numpy"], paths=["eager"])
assert (outcome.ok, outcome.safe) == (False, []), outcome
assert outcome.blame == {"numpy/keras_file": ["cooled"]}, outcome

(running := models.stateful())(np.ones((1, 4, 2), "float32"))
state = running.layers[0].states[0].numpy()
conformance.assert_conforms(running, backends=["numpy"], paths=["keras_file"])
assert state.any() and (running.layers[0].states[0].numpy() == state).all()
"""
    command, env = [sys.executable, "-Bc", source], without_tensorflow()
    done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_path_that_cannot_take_the_model_says_why(home, tmp_path):
    flags = ["--backend=numpy", "--path=predict", "--out", tmp_path]
    said = refused("check", "models.py:baked", *flags, cwd=home)
    assert "Not tried: numpy/predict, which needs a free batch axis" in said
