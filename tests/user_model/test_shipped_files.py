"""Each kind of file that `export` can write does, in the stock runtime, what its record says."""

import json
from pathlib import Path

import numpy as np
import pytest

from conformance.paths import path_named
from conformance.user_model.exporting import attempts, search
from conformance.user_model.exporting.destination import Destination
from conformance.user_model.input_files import find_source
from conformance.user_model.prepare import prepare
from conformance.user_model.request import Request

pytestmark = pytest.mark.slow
MODELS = Path(__file__).with_name("shipped_models.py")
X = np.random.default_rng(0).random((2, 7, 2), "float32")


@pytest.fixture
def export(workers, tmp_path_factory):
    def export(name, format="onnx", **consent):
        source, out = find_source(f"{MODELS}:{name}", [], False, 1), tmp_path_factory.mktemp("out")
        reference = "" if "text" in name else "torch"
        request = attempts.narrowed(
            Request(source, name, ["torch"], format=format, reference=reference)
        )
        profile = prepare(request, workers, staging := tmp_path_factory.mktemp("staging"))
        destination = Destination(out / path_named(format).file, format, [])
        return search.export(
            request, profile, workers, staging, destination, search.Consent(**consent), 5
        )

    return export


def run(report, **feeds):
    import onnxruntime

    assert report, report
    session = onnxruntime.InferenceSession(report.file)
    names = [port.name for port in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def record(report):
    return json.loads(Path(f"{report.file}.json").read_text())


def test_a_state_goes_from_one_call_to_the_next(export):
    report = export("running_total")
    ((state,), total) = record(report)["states"], np.zeros((2, 1), "float32")
    assert state == {"input": "total_state_0", "output": "next_total_state_0", "start": 0}
    for chunk in (X[:, :3, :1], X[:, 3:, :1]):
        outputs = run(report, x=chunk, total_state_0=total)
        total = outputs["next_total_state_0"]
    np.testing.assert_allclose(outputs["total"], X[..., :1].sum(1), rtol=1e-5)


def test_noise_is_an_input_with_the_models_own_axes(export):
    report = export("samples")
    assert record(report)["noise"] == {"noise": "normal"}
    assert record(report)["inputs"]["noise"] == ["batch", "steps", 2]
    np.testing.assert_allclose(run(report, x=X, noise=X[::-1])["y"], X + 3 * X[::-1], rtol=1e-6)


def test_every_side_of_a_decision_is_in_the_file_and_one_that_was_not_tried_is_named(export):
    report = export("decides")
    assert "no input took the other side of shipped_models.py" in str(report)
    long = np.ones((1, 5001, 2), "float32")
    for x, expected in [(X, X), (255 * X, X), (long, 458330 * long[:, :5000])]:
        np.testing.assert_allclose(run(report, x=x)["y"], expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["decides", "tiles_by_a_tensor", "running_total"])
def test_a_program_holds_branches_loops_and_sizes_too(export, name):
    report = export(name, "pt2")
    assert report.runner == "torch/torch_export", report


def test_onnx_holds_the_lookup_of_text(export):
    texts = np.array([["It's a  CAFé,\ta dog"], [""], ["a " * 9]])
    ids = run(export("reads_text"), text=texts)["ids"]
    assert ids.tolist() == [[2, 3, 4, 3, 1], [0] * 5, [3] * 5]


def test_a_lookup_is_left_out_of_the_file_only_with_consent(export):
    refused = export("reads_text", "openvino")
    assert not refused and "passed, with --lookups-apart" in str(refused)
    written = record(export("reads_text", "openvino", lookups_apart=True))
    assert written["inputs"] == {"text": ["batch", 5]}
    assert written["lookups"]["text"]["vocabulary"]["café"] == 4


def test_check_names_the_op_inside_a_custom_layer(checker):
    report = checker(f"{MODELS}:sorts", paths=["onnx"], blames=True)
    (line,) = (line for line in str(report).splitlines() if line.startswith("    op "))
    assert "ops.top_k at shipped_models.py:" in line and "torch-top-k-onnx" in line
