"""Real faults in real releases, found by the general cases."""

import json

import pytest
from command_line import cli, results

pytestmark = pytest.mark.slow

STRIDED = "convolution/conv2d[strides=2,padding=same]"


@pytest.fixture(scope="module")
def torch_run(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    (home / "layers.py").write_text("raise SystemExit('the user has a layers module too')")
    chosen = [STRIDED, "models/pool_conv_reshape"]
    done = cli("run", *chosen, "--backend", "torch", "--no-known", "--out", "run", cwd=home)
    return done, home / "run"


def test_a_strided_same_convolution_is_silently_wrong_on_torch_onnx(torch_run):
    done, run = torch_run
    cells = results(run)
    assert cells[STRIDED, "torch/onnx"]["verdict"] == "wrong_value"
    assert cells[STRIDED, "torch/onnx"]["layers"] == ["Conv2D"]
    for path in ("shapes", "eager", "predict", "keras_file"):
        assert cells[STRIDED, f"torch/{path}"]["verdict"] == "pass"
    assert done.returncode == 1
    assert done.stdout.index("NEW  wrong_value") < done.stdout.index("NEW  error")
    # Its even sizes are its larger ones too, so this one case cannot tell which matters.
    assert "passes at  batch=2" in done.stdout and "at even sizes" not in done.stdout


def test_the_model_of_issue_22102_is_held_up_only_by_the_guard_against_size_1(torch_run):
    cell = results(torch_run[1])["models/pool_conv_reshape", "torch/torch_export"]
    assert cell["verdict"] == "frozen_dim"
    assert {"batch": 1, "height": 3, "width": 3} in [f["sizes"] for f in cell["findings"]]
    assert {"batch": 1, "height": 5, "width": 5} in cell["passes"]
    assert {"batch": 2, "height": 7, "width": 7} in cell["passes"]


def test_a_run_folder_says_what_it_ran_on(torch_run):
    header = json.loads((torch_run[1] / "run.json").read_text())
    assert (header["format"], header["seed"], header["complete"]) == (1, 0, True)
    assert header["versions"]["keras"] == "3.16.0"


def test_gelu_exports_from_tensorflow_to_an_onnx_file_that_does_not_load(tmp_path):
    gelu = "activation/activation[activation=gelu]"
    done = cli("run", gelu, "--backend", "tensorflow", "--out", tmp_path)
    cells = results(tmp_path)
    onnx = cells.pop((gelu, "tensorflow/onnx"))
    assert (onnx["verdict"], onnx["findings"][0]["stage"]) == ("error", "load")
    assert onnx["known"]
    assert {cell["verdict"] for cell in cells.values()} == {"pass"}
    assert len(cells) == 13
    assert done.returncode == 0


def test_every_path_of_jax_runs(tmp_path):
    cli("run", "core/dense", "--backend", "jax", "--out", tmp_path)
    cells = results(tmp_path)
    assert cells.pop(("core/dense", "jax/openvino"))["known"] == "openvino-from-jax"
    assert [cell["verdict"] for cell in cells.values()] == ["pass"] * 13


def test_a_layer_is_selected_by_any_of_its_names():
    done = cli("list", "pooling/*", "models/*", "--layer", "AvgPool2D", "--tier", "smoke")
    listed = set(done.stdout.split())
    assert {"pooling/average_pooling2d", "models/pool_conv_reshape"} <= listed
    assert not {"pooling/max_pooling2d", "models/conv_reshape"} & listed


def test_doctor_tries_each_runner():
    assert cli("doctor", "--backend", "numpy").stdout.count(" works") == 8


def test_progress_counts_the_references_that_were_not_asked_for(tmp_path):
    done = cli("run", "core/dense", "--backend=numpy", "--path=shapes", "--out", tmp_path)
    assert "1/1 cells and 1 reference, 0 new" in done.stderr
