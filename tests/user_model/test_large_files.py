"""An ONNX file whose weights do not fit into it keeps them in one file, under its own name."""

import json

import numpy as np
import pytest

from conformance.remedies import ports
from conformance.user_model.exporting.destination import Destination

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("limit", "files"), [(10**6, []), (100, ["v2.onnx.data"])])
def test_the_weights_are_gathered_and_the_renamed_file_finds_them(
    tmp_path, monkeypatch, limit, files
):
    import onnx
    import onnxruntime

    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 18]> sum () => (float[50] y) { y = Sub (a, b) }'
    )
    weights = np.random.default_rng(0).random((2, 50), "float32")
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, weights, "ab"))
    (work := tmp_path / "work").mkdir()
    apart = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, file := work / "model.onnx", **apart)
    destination = Destination(tmp_path / "v2.onnx", "onnx", [])
    monkeypatch.setattr(ports, "_MOST_INLINE", limit)
    with ports.editing(file) as model:
        ports._gather_weights(model, file, destination.weights_file)
    hashes = destination.hashes(file)
    destination.write(file, json.dumps({"tool": "keras-conformance", "files": hashes}).encode())
    assert sorted(hashes) == ["v2.onnx", *files] and not list(work.iterdir())
    (y,) = onnxruntime.InferenceSession(tmp_path / "v2.onnx").run(None, {})
    np.testing.assert_array_equal(y, weights[0] - weights[1])
