"""A fault that takes two layers, in a catalogue where each alone is sound."""

import re
import subprocess
import sys

import pytest
from command_line import case_folder, cli, refused

CATALOGUE = """
class Forgetful(layers.Layer):
    def compute_output_shape(self, shape):
        return shape if len(shape) > 2 else (shape[0], 9)

    def call(self, x):
        return x * 2


@case(x=Tensor("batch", "steps", 4))
def forgetful(x):
    return Forgetful()(x)


@case(x=Tensor("batch", 4), vary={"units": [4, 2]})
def dense(x, units):
    return layers.Dense(units)(x)


@case(x=Tensor("batch", Dim("steps", min=3), 4), vary={"padding": ["valid", "same"]})
def conv(x, padding):
    return layers.Conv1D(4, 3, padding=padding)(x)


@case(x=[Tensor("batch", "steps", 4)] * 2)
def add(x):
    return layers.Add()(x)


@case(x=Tensor("batch", "steps", 4))
def pooled(x, training):
    return layers.GlobalMaxPooling1D()(x, training=training)
"""
FAULTY = """
@case(x=Tensor("batch", 4))
def flat(x):
    return Forgetful()(x)
"""
QUICK = ["--backend", "numpy", "--path", "shapes", "--seed", 3]


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    home = tmp_path_factory.mktemp("explore")
    cases = case_folder(home, CATALOGUE + FAULTY)
    done = cli("explore", "--cases", cases, *QUICK, "--models", 12, "--out", home / "found")
    return done, cases, home / "found"


@pytest.mark.slow
def test_a_new_cause_is_shrunk_and_shown_once(explored):
    done, _, out = explored
    assert done.returncode == 1
    assert re.findall(r"^NEW  wrong_inference.*", done.stdout, re.MULTILINE) == [
        "NEW  wrong_inference  numpy/shapes  Forgetful"
    ]
    repro = next(out.glob("*wrong_inference/repro.py"))
    assert subprocess.run([sys.executable, repro], capture_output=True).returncode == 1


@pytest.mark.slow
def test_the_case_file_that_it_writes_fails_in_a_run(explored, tmp_path):
    folder = next(explored[2].glob("*wrong_inference/explored"))
    done = cli("run", "--cases", folder, *QUICK, "--tier", "smoke", "--out", tmp_path)
    assert done.returncode == 1
    assert "NEW  wrong_inference" in done.stdout


@pytest.mark.slow
def test_models_of_sound_layers_are_valid_and_a_seed_repeats_them(tmp_path):
    flags = ["--cases", case_folder(tmp_path, CATALOGUE), *QUICK, "--path", "keras_file"]
    runs = [cli("explore", *flags, "--models", 15, "--out", tmp_path / n) for n in "ab"]
    assert [done.returncode for done in runs] == [0, 0]
    assert "Cells: 30 pass\n" in runs[0].stdout
    assert runs[0].stdout == runs[1].stdout


@pytest.mark.slow
def test_cases_that_cannot_be_joined_are_refused(tmp_path):
    source = "@case(x=Tensor('batch', 2))\ndef f(x):\n    return layers.Dense(3)(x)"
    flags = ["--cases", case_folder(tmp_path, source), "--out", tmp_path / "out"]
    assert "can follow another" in refused("explore", *flags, *QUICK)


def test_a_folder_with_files_in_it_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not empty" in refused("explore", "--out", tmp_path)
