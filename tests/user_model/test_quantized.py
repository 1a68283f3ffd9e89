"""The rule for quantized files, on those that real quantizers write."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("quantized"), Path(__file__).with_name("quantize.py")
    env = os.environ | {"KERAS_BACKEND": "tensorflow", "ORT_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(
        [sys.executable, script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


@pytest.mark.parametrize("suffix", ["onnx", "tflite"])
@pytest.mark.parametrize("task", ["rare", "classes", "offset"])
def test_good_files_are_safe_and_badly_calibrated_ones_are_not(checker, files, task, suffix):
    for kind, is_right in {"weights": True, "good": True, "bad": False}.items():
        artifact = files / f"{task}-{kind}.{suffix}"
        report = checker(files / f"{task}.keras", files / "rows.npz", artifact=artifact)
        assert report.profile.compression == "int8"
        assert (report.ok, bool(report.safe)) == (is_right, is_right), report


def test_a_lost_class_counts_however_high_the_agreement_is(checker, files):
    options = {"artifact": files / "rare-bad.onnx", "labels": "rare", "min_agreement": 0.98}
    report = checker(files / "rare.keras", files / "rows.npz", **options)
    assert "of the 10 rows that the model gives class 1, the file gives 0" in str(report)


def test_weights_behind_dequantize_are_quantized(checker, files):
    artifact = files / "classes-dequantized.onnx"
    assert checker(files / "classes.keras", files / "rows.npz", artifact=artifact).safe


@pytest.mark.parametrize("kind", ["signed", "unsigned"])
def test_litert_inputs_without_names_go_in_order(checker, files, kind):
    report = checker(files / "pair.keras", artifact=files / f"pair-{kind}.tflite")
    assert report.safe, report
