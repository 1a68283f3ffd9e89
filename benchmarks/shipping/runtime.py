"""A repaired ONNX file's time in ONNX Runtime, over that of a plain export at one fixed size.

KERAS_BACKEND=torch python benchmarks/shipping/runtime.py FOLDER NAME...

FOLDER is that of `measure.py export onnx`. Each model must have one input.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnxruntime
from zoo import samples  # type: ignore[import-not-found]


def _seconds(session: Any, x: np.ndarray) -> float:
    started = time.process_time()
    session.run(None, {session.get_inputs()[0].name: x})
    return time.process_time() - started


def ratio(folder: Path, name: str, static: str) -> float:
    model, x = keras.saving.load_model(folder / f"{name}.keras"), samples(name)[-1]
    model(x)
    signature = [keras.InputSpec(x.dtype.name, x.shape)]
    model.export(static, "onnx", verbose=False, input_signature=signature)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    files = (str(folder / f"{name}-export-onnx.onnx"), static)
    sessions = [onnxruntime.InferenceSession(file, options) for file in files]
    repaired, plain = np.median([[_seconds(s, x) for s in sessions] for _ in range(30)], axis=0)
    return float(repaired / plain)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in sys.argv[2:]:
            print(f"{each}: {ratio(Path(sys.argv[1]), each, f'{scratch}/static.onnx'):.2f}x")
