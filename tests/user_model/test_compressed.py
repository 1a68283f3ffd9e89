"""Artifacts in 8 and 16 bits, as the runtimes' own tools write them."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import conformance, keras, numpy as np, openvino, tensorflow as tf

keras.utils.set_random_seed(0)
rows = np.random.default_rng(0).normal(size=(60, 4)).astype("float32")
model = keras.Sequential([keras.Input((4,), name="rows"), keras.layers.Dense(3)])
model.export("saved", verbose=False, input_signature=[tf.TensorSpec((1, 4), name="rows")])
converter = tf.lite.TFLiteConverter.from_saved_model("saved", signature_keys=["serving_default"])
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([row[None]] for row in rows)
converter.inference_input_type = converter.inference_output_type = tf.int8
open("ports.tflite", "wb").write(converter.convert())
openvino.save_model(openvino.convert_model("saved"), "half.xml")

for file, kind in {"ports.tflite": "quantized, so", "half.xml": "float16 weights"}.items():
    report = conformance.check(model, backends=["tensorflow"], artifact=file, example=rows)
    assert report.safe and kind in str(report), report
"""


def test_integer_ports_and_half_precision_weights_are_no_fault(tmp_path):
    env = os.environ | {"KERAS_BACKEND": "tensorflow", "OPENVINO_TELEMETRY_OPTOUT": "1"}
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
