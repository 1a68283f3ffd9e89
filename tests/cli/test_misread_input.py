"""Input means what the user wrote: nothing in it is dropped or joined."""

import os
import subprocess
import sys

import pytest
from command_line import case_folder, cli, refused, results

from conformance import Tensor
from conformance.cases import ids
from conformance.cases.grid import make_grid
from conformance.cli import model_options
from conformance.cli.parser import make_parser
from conformance.errors import UsageError

NUMPY = ("--backend=numpy", "--path=eager", "--jobs=1")


@pytest.mark.parametrize("folder", ["my cases", "cases (old)", "cases[1]", "me@home"])
def test_the_id_of_a_case_is_read_back_whatever_its_folder_is_called(folder):
    name = f"{ids.family_name(folder)}/f"
    grids = {name: make_grid(lambda x, n: x, name, {"x": Tensor("batch")}, vary={"n": [1, 16]})}
    assert ids.parse(f"{name} [ n = 16 ] ", grids).id == f"{name}[n=16]"
    with pytest.raises(UsageError, match="has no n=1 6"):
        ids.parse(f"{name}[n=1 6]", grids)


def test_a_repeated_dimension_keeps_all_its_sizes():
    flags = ["--dim=steps=3, 8", "--dim=width = 5", "--dim=steps=8,21"]
    args = make_parser()[0].parse_args(["check", "model.keras", *flags])
    assert model_options._joined(args.dim) == {"steps": [3, 8, 21], "width": [5]}


@pytest.mark.slow
def test_an_added_folder_runs_beside_the_built_in_cases_and_stays_with_the_run(tmp_path):
    source = "@case(x=Tensor('batch', 2), formula=lambda x: x)\ndef f(x):\n    return x * 2"
    case_folder(tmp_path, source, "my cases")
    chosen = ("my cases/*", "core/dense", "--with-cases=my cases")
    assert cli("run", *chosen, *NUMPY, "--no-confirm", "--out=run", cwd=tmp_path).returncode == 1
    verdicts = {case: line["verdict"] for (case, _), line in results(tmp_path / "run").items()}
    assert (verdicts["core/dense"], verdicts["my cases/f"]) == ("pass", "wrong_value")
    again = cli("run", "--failed=run", "--no-confirm", "--out=again", cwd=tmp_path)
    assert again.returncode == 1 and "my cases/f" in again.stdout


@pytest.mark.slow
def test_an_image_op_is_selected_by_the_name_of_its_case():
    chosen = ("list", "ops/resize", "ops/size", "--jobs=1")
    assert cli(*chosen, "--layer=ops.resize").stdout.split() == ["ops/resize"]
    assert "Did you mean 'ops.resize'" in refused("list", "ops/size", "--layer=ops.resise")


@pytest.mark.slow
def test_an_unzipped_model_is_checked_with_the_objects_and_the_trust_that_are_given(tmp_path):
    source = """
import keras, conformance

class Twice(keras.Layer):
    def call(self, x):
        return x * 2

parts = [keras.Input((4,)), Twice(), keras.layers.Lambda(lambda x: x + 1, output_shape=(4,))]
keras.Sequential(parts).save("folder", zipped=False)
given = {"custom_objects": {"Twice": Twice}, "unsafe": True, "memory": 6, "require": True}
report = conformance.check("folder", backends=["numpy"], paths=["keras_file"], **given)
print(report.verdicts, report.ok)
"""
    env = os.environ | {"KERAS_BACKEND": "numpy"}
    command = [sys.executable, "-c", source]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "{'numpy/keras_file': 'pass'} False" in done.stdout, done.stderr
