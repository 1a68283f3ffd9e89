"""A repaired ONNX file's time in ONNX Runtime, over that of a plain export at one fixed size.

KERAS_BACKEND=torch python benchmarks/shipping/runtime.py MODELS FOLDER NAME...

MODELS and FOLDER are those of `measure.py export onnx`. Each file must take the model's own inputs.
"""

import sys
import tempfile
import time
from typing import Any

import keras
import numpy as np
import onnxruntime
from confirm import built, entry  # type: ignore[import-not-found]


def _seconds(session: Any, flat: list[np.ndarray]) -> float:
    feeds = {port.name: x for port, x in zip(session.get_inputs(), flat, strict=True)}
    started = time.process_time()
    session.run(None, feeds)
    return time.process_time() - started


def times(models: str, folder: str, name: str, static: str) -> list[float]:
    """At the largest of the model's inputs."""
    samples = entry(models, name)[1](np.random.default_rng(1))
    x = max(samples, key=lambda each: sum(array.size for array in keras.tree.flatten(each)))
    (model := built(models, name, f"{folder}/{name}.npz"))(x)
    signature = keras.tree.map_structure(lambda a: keras.InputSpec(a.dtype.name, a.shape), x)
    model.export(static, "onnx", verbose=False, input_signature=[signature])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    files = (f"{folder}/{name}-export-onnx.onnx", static)
    sessions = [onnxruntime.InferenceSession(file, options) for file in files]
    runs = [[_seconds(each, keras.tree.flatten(x)) for each in sessions] for _ in range(50)]
    return list(np.median(runs, axis=0))


if __name__ == "__main__":
    models, folder, *names = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        for each in names:
            repaired, plain = times(models, folder, each, f"{scratch}/static.onnx")
            print(f"{each}: {repaired / plain:.2f}x of {1000 * plain:.2f} ms", flush=True)
