import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from command_line import cli, refused, results

pytestmark = pytest.mark.slow

EAGER = ("--backend=torch", "--path=eager")
ONNX = ("--backend=torch", "--path=onnx")


def test_blame_names_exactly_the_two_strided_layers_and_the_repro_has_no_weights(home, tmp_path):
    done = cli("check", "fifty.keras", *ONNX, "--out", tmp_path / "run", cwd=home)
    (cell,) = results(tmp_path / "run").values()
    assert (done.returncode, cell["verdict"], cell["known"]) == (1, "wrong_value", None)
    assert cell["blame"] == ["strided_7", "strided_31"]
    assert "[traced-same-padding]" in done.stdout
    assert "writes a right file, by torch/onnx_legacy with remedies" in done.stdout
    assert "keras-conformance export fifty.keras --format onnx --out model.onnx\n" in done.stdout
    where = ("--run", tmp_path / "run", "--out", tmp_path)
    assert cli("repro", cell["case"], "--runner", cell["runner"], *where).returncode == 0
    script = (tmp_path / "repro.py").read_text()
    assert script.count("layers.") == 1
    assert "np.array(" not in script and "load_model" not in script


def test_a_subclassed_model_is_fed_tokens_and_its_lstm_is_blamed(home, tmp_path):
    done = cli("check", "tagger.keras", "--import", "models", *ONNX, "--out", tmp_path, cwd=home)
    assert "token ids below 50" in done.stdout
    assert [cell["blame"] for cell in results(tmp_path).values()] == [["memory"]]
    assert not (home / "__pycache__").exists()


def test_the_last_axis_of_a_subclassed_model_is_free_for_words_and_fixed_for_features(home):
    done = cli("check", "models.py:reader", "--backend=torch", "--path=shapes", cwd=home)
    assert "story (batch, steps, axis2) int32: token ids below 50" in done.stdout, done.stdout
    assert "facts (batch, steps, 3) float32" in done.stdout


def test_a_backend_that_loads_the_file_without_its_weights_fails(home, tmp_path):
    given = ("flags.keras", "--import=models", "--example=codes.npy", "--path=eager")
    done = cli("check", *given, "--backend=torch", "--backend=numpy", "--out", tmp_path, cwd=home)
    verdicts = {runner: cell["verdict"] for (_, runner), cell in results(tmp_path).items()}
    assert verdicts == {"torch/eager": "inconclusive", "numpy/eager": "error"}  # No witness.
    assert "without the weights of 'head'," in " ".join(done.stdout.split())
    assert "without the weights of 'head'," in refused("check", *given, "--backend=jax", cwd=home)


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_weights_that_a_function_leaves_to_the_first_call_are_shared(home, tmp_path, backend):
    flags = [f"--backend={backend}", "--backend=numpy", "--path=eager", "--out", tmp_path]
    done = cli("check", "models.py:built_in_name_only", *flags, cwd=home)
    assert [cell["verdict"] for cell in results(tmp_path).values()] == ["pass"] * 2, done.stdout


def test_multiples_ties_and_values_are_found(home, tmp_path):
    done = cli("check", "tied.keras", *EAGER, "--dim", "steps=3,21", "--out", tmp_path, cwd=home)
    assert done.returncode == 0, done.stdout
    assert re.search(
        r"height +a multiple of 4; tried from 4 to 224\n +width +a multiple of 4;", done.stdout
    )
    assert re.search(r"steps +tried from 1 to 256; tied across tokens, mask", done.stdout)
    for values in ("pixels from 0 to 255", "token ids below 17", "a padding mask"):
        assert values in done.stdout
    (cell,) = results(tmp_path).values()
    assert {sizes["steps"] for sizes in cell["passes"]} >= {3, 21, 256}


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_a_size_that_leaves_an_inner_layer_nothing_is_not_legal(home, tmp_path, backend):
    flags = [f"--backend={backend}", "--path=keras_file", "--out", tmp_path]
    done = cli("check", "pooled.keras", *flags, cwd=home)
    assert re.search(r"steps +at least 7;", done.stdout), done.stdout
    assert [cell["verdict"] for cell in results(tmp_path).values()] == ["pass"]


def test_vacuous_weights_bring_seeded_ones_and_what_passes_is_kept(home, tmp_path):
    shutil.copy(home / "deaf.keras", tmp_path / "Sourd é.KERAS")
    done = cli("check", "Sourd é.KERAS", *ONNX, "--keep", "--verbose", "--out", "run", cwd=tmp_path)
    assert "vacuous" in done.stdout and "Safe to ship: torch/onnx" in done.stdout
    assert "MatMul" in done.stdout or "Gemm" in done.stdout
    assert [c["verdict"] for c in results(tmp_path / "run").values()] == ["inconclusive", "pass"]
    assert (tmp_path / "run/artifacts/torch-onnx/model.onnx").exists()


@pytest.mark.parametrize(
    ("model", "artifact", "more", "code"),
    [
        ("legacy.h5", "own.onnx", [], 0),
        ("dense.keras", "other.onnx", [], 1),
        ("dense.keras", "other.onnx", ["--tolerance=100"], 0),
    ],
)
def test_an_artifact_from_other_weights_is_caught(home, tmp_path, model, artifact, more, code):
    given = ("--artifact", artifact, "--backend=torch", *more)
    done = cli("check", model, *given, "--out", tmp_path, cwd=home)
    assert done.returncode == code, done.stdout + done.stderr
    assert ("Safe to ship" in done.stdout) == (code == 0)


def test_a_runner_that_is_broken_for_every_model_fails_when_it_is_named(home, tmp_path):
    named = ("--backend=torch", "--path=jit_script", "--out", tmp_path)
    done = cli("check", "models.py:dense", *named, cwd=home)
    assert (done.returncode, "it fails for every model" in done.stdout) == (1, True)


def test_files_that_are_no_models_are_refused_before_any_backend_starts(home, tmp_path):
    whole = (home / "dense.keras").read_bytes()
    (tmp_path / "empty.keras").touch()
    (tmp_path / "cut.keras").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/saved_model.pb").touch()
    with zipfile.ZipFile(tmp_path / "bomb.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("config.json", bytes(60_000_000))
    expected = {
        "absent.keras": "no file",
        "empty.keras": "is empty",
        "cut.keras": "cut short",
        "saved": "--artifact saved",
        "bomb.keras": "unpacks to",
        home / "dense.weights.h5": "weights and no model",
        home / "own.onnx": "--artifact",
        home / "models.py": "models.py:FUNCTION",
    }
    for name, fix in expected.items():
        assert fix in refused("check", name, "--memory=0.1", cwd=tmp_path)
    assert not (tmp_path / "conformance-runs").exists()


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["tagger.keras"], "--import"),
        (["lambda.keras"], "--unsafe"),
        (["unbuilt.keras", "--import=models.py"], "never built"),
        (["dense.keras", "--example=keys.npz"], "inputs are rows"),
        (["dense.keras", "--example=shape.npz"], "takes (None, 4)"),
        (["tied.keras", "--dim=height=6"], "a multiple of 4"),
    ],
)
def test_a_model_that_cannot_be_fed_gets_one_message_with_the_fix(home, arguments, fix):
    np.savez(home / "keys.npz", columns=np.ones((2, 4)))
    np.savez(home / "shape.npz", rows=np.ones((2, 5)))
    assert fix in refused("check", *arguments, "--backend=numpy", "--path=eager", cwd=home)


def test_a_live_model_with_a_class_of_its_own_fails_a_unit_test_readably(tmp_path):
    source = """
import os
os.environ["KERAS_BACKEND"] = "numpy"
import keras, conformance
from absl.testing import absltest, parameterized

class Drifting(keras.layers.Layer):
    def call(self, x):
        return x * (2 if keras.config.backend() == "torch" else 3)

class Mine(parameterized.TestCase):
    @parameterized.parameters([1])
    def test_it(self, _):
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3), Drifting(name="<b>")])
        conformance.assert_conforms(model, backends=["torch"], paths=["eager"])

absltest.main()
"""
    done = subprocess.run(
        [sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True
    )
    assert "AssertionError: The model does not conform" in done.stderr, done.stderr
    assert "blame      <b> (Drifting)" in done.stderr
    assert not list(tmp_path.iterdir())
