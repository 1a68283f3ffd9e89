"""`export` writes a file only if that very file passed, and loses none of the user's."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from command_line import cli, refused

from conformance.errors import UsageError
from conformance.user_model.exporting.destination import Destination

ONNX = ("--format=onnx", "--backend=torch", "--out=m.onnx")


@pytest.fixture
def folder(tmp_path):
    shutil.copy(Path(__file__).with_name("shipped_models.py"), tmp_path / "models.py")
    return tmp_path


@pytest.mark.slow
def test_a_repaired_file_is_right_in_the_stock_runtime_at_a_size_that_was_not_tried(folder):
    import onnxruntime

    done = cli("export", "models.py:strided", *ONNX, cwd=folder)
    assert done.returncode == 0, done.stdout
    record = json.loads((folder / "m.onnx.json").read_text())
    changes = {each["remedy"]: each["layers"] for each in record["changes"]}
    assert changes == {
        "convolutions": ["down"],
        "frozen": ["hiding"],
        "operators": ["down"],
        "ports": [],
    }
    assert list(record["attempts"]) == ["torch/onnx", "torch/onnx_legacy with remedies"]
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    assert session.get_inputs()[0].shape == ["batch", "height", "width", 1]
    assert session.get_outputs()[0].shape == ["batch", "doubled_axis1", "doubled_axis2", 2]
    image = np.random.default_rng(0).random((3, 50, 61, 1), "float32")
    (actual,) = session.run(["doubled"], {"image": image})
    padded = np.pad(image[..., 0], [(0, 0), (0, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    np.testing.assert_allclose(actual[..., 1], 2 * windows.sum((-1, -2)), rtol=1e-5)


@pytest.mark.slow
def test_a_dimension_is_fixed_only_when_asked_and_a_failure_keeps_the_old_file(folder):
    (folder / "m.onnx").write_text("old")
    files = {"m.onnx": hashlib.sha256(b"old").hexdigest()}
    (folder / "m.onnx.json").write_text(json.dumps({"tool": "keras-conformance", "files": files}))
    command = (
        "export",
        "models.py:counts_in_python",
        *ONNX,
        "--reference=torch",
        "--dim=steps=6,7,10",
    )
    done = cli(*command, cwd=folder)
    assert done.returncode == 1, done.stdout
    assert "left       summed" in done.stdout and "passed, with --fix steps=6" in done.stdout
    assert sorted(file.name for file in folder.iterdir()) == ["m.onnx", "m.onnx.json", "models.py"]
    assert (folder / "m.onnx").read_text() == "old"
    done = cli(*command, "--fix=steps=8", "--json", cwd=folder)
    assert json.loads(done.stdout)["inputs"] == {"steps": ["batch", 8, 2]}, done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format=onx", "--out=m.onnx"], "Did you mean 'onnx'"),
        (["--format=onnx", "--out=m.tflite"], "must end in .onnx"),
        (["--format=onnx", "--out=no/m.onnx"], "there is no folder no"),
        (["--format=saved_model", "--out=."], "would replace"),
        (["--format=litert", "--out=m.tflite", "--opset=17"], "--opset is for --format onnx"),
        (["--format=pt2", "--out=m.pt2", "--backend=jax"], "does not exist on jax"),
    ],
)
def test_bad_input_is_refused_before_any_work(folder, flags, message):
    assert message in refused("export", "models.py:strided", *flags, cwd=folder)


@pytest.mark.parametrize(
    ("name", "format", "theirs"),
    [
        ("m.onnx", "onnx", "m.onnx.json"),
        ("m", "saved_model", "m/notes"),
        ("m.xml", "openvino", "m.bin"),
    ],
)
def test_a_file_of_the_users_is_never_replaced(tmp_path, name, format, theirs):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).write_text("{}")
    with pytest.raises(UsageError, match="would be lost"):
        Destination(tmp_path / name, format, [])


def test_all_parts_of_an_artifact_take_the_new_name_and_replace_an_earlier_export(tmp_path):
    record = b'{"tool": "keras-conformance"}'
    for text in ("first", "second"):
        (made := tmp_path / text).mkdir()
        for name in ("model.xml", "model.bin"):
            (made / name).write_text(text)
        Destination(tmp_path / "v1.2.xml", "openvino", []).write(made / "model.xml", record)
    files = {file.name: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
    assert files == {"v1.2.xml": b"second", "v1.2.bin": b"second", "v1.2.xml.json": record}
