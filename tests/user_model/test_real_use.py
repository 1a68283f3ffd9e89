"""`check` on the weights, the sizes and the data that people ship."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from command_line import ROOT, cli

from conformance.user_model.input_files import find_source

ROWS = np.random.default_rng(0).normal(size=(203, 4))


def check(home, out, model, *flags):
    done = cli("check", model, "--backend=torch", "--json", "--out", out, *flags, cwd=home)
    return json.loads(done.stdout), done.stderr


def outputs_of(file, rows):
    import onnxruntime

    session = onnxruntime.InferenceSession(file)
    return session.run(None, {session.get_inputs()[0].name: rows.astype("float32")})[0]


@pytest.mark.slow
def test_the_file_that_is_kept_has_the_functions_weights(home, tmp_path):
    found, _ = check(home, tmp_path, "models.py:trained", "--path=onnx", "--keep")
    assert (found["ok"], found["safe"]) == (True, ["torch/onnx"])
    biases = outputs_of(found["runners"]["torch/onnx"]["kept"], ROWS) - ROWS[:, :3]
    assert ((biases > 6.99) & (biases < 8.01)).all()


@pytest.mark.slow
def test_an_export_that_is_refused_has_its_verdict_in_json_and_is_not_ok(home, tmp_path):
    found, report = check(home, tmp_path, "models.py:recurrent", "--path=onnx")
    assert (found["ok"], found["verdicts"]) == (False, {"torch/onnx": "unsupported"})
    assert "No export is safe" in report


@pytest.mark.slow
def test_a_fault_beyond_a_number_in_the_code_is_found_with_its_range(home, tmp_path):
    found, report = check(home, tmp_path, "models.py:truncating", "--path=onnx_legacy")
    assert found["blame"] == {"torch/onnx_legacy": ["<cut>"]}
    assert "right for steps from 1 to 300, and wrong from 301" in report
    page = (tmp_path / "check.html").read_text()
    assert "&lt;cut&gt;" in page and "<cut>" not in page


@pytest.mark.slow
def test_the_last_row_and_the_recorded_outputs_count(home, tmp_path):
    rows = ROWS.copy()
    rows[-1] = 99
    recorded = np.minimum(rows, 50)
    labels = np.where(np.arange(len(rows)) < 29, -1, recorded.argmax(-1))
    np.savez(tmp_path / "data.npz", rows=rows, label=labels, before=recorded, notes=["unused"])
    flags = ["--example", tmp_path / "data.npz", "--labels=label", "--expected=before"]
    paths = ["--path=eager", "--path=onnx_legacy"]
    found, _ = check(home, tmp_path / "run", "models.py:capped", *paths, *flags)
    assert found["verdicts"] == {"torch/eager": "pass", "torch/onnx_legacy": "wrong_value"}
    compared = found["runners"]["torch/onnx_legacy"]["rows"]
    assert (compared["count"], compared["worst"][0]) == (203, 202)
    assert compared["reference_accuracy"] == pytest.approx(174 / 203)


@pytest.mark.slow
def test_a_quantized_file_with_external_weights_is_judged_on_real_rows(home, tmp_path):
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(home / "own.onnx", tmp_path / "whole.onnx", weight_type=QuantType.QUInt8)
    apart = {"save_as_external_data": True, "location": "ext.data", "size_threshold": 10}
    onnx.save(onnx.load(tmp_path / "whole.onnx"), tmp_path / "small.onnx", **apart)
    assert (tmp_path / "ext.data").stat().st_size
    np.save(tmp_path / "rows.npy", ROWS)
    flags = ["--artifact", tmp_path / "small.onnx", "--example", tmp_path / "rows.npy"]
    found, report = check(home, tmp_path / "run", "dense.keras", *flags)
    assert found["safe"] == ["torch/onnx"], report
    assert 1e-4 < found["runners"]["torch/onnx"]["rows"]["errors"]["95"] < 0.05


def test_a_file_from_keras_2_is_known_as_such(tmp_path):
    tiny = ROOT / "tests/data/released-9c76e2e/tiny.keras"
    assert not find_source(str(tiny), [], False, 8).is_from_keras_2
    zipfile.ZipFile(tiny).extractall(folder := tmp_path / "old")
    (folder / "metadata.json").write_text('{"keras_version": "2.15.0"}')
    for file in (folder, shutil.make_archive(folder, "zip", folder)):
        assert find_source(str(file), [], False, 8).is_from_keras_2


@pytest.mark.slow
def test_nothing_stays_behind_unless_a_run_folder_was_asked_for(home, tmp_path):
    flags = (f"{home}/models.py:recurrent", "--backend=torch", "--path=eager", "--reference=torch")
    assert cli("check", *flags, cwd=tmp_path).returncode == 0
    assert list(tmp_path.iterdir()) == []
    cli("check", *flags, "--keep", cwd=tmp_path)
    (weights,) = tmp_path.glob("conformance-runs/*/model/weights.npz")
    assert not weights.stat().st_mode & 0o077
    assert (tmp_path / "conformance-runs/.gitignore").read_text() == "*\n"
