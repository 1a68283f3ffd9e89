"""Says which exports of a saved model are right, with Keras and the stock runtime alone.

`python confirm.py NAME MODEL FORMAT FILE...` prints, as JSON, the fault of each file and of a plain
`model.export`, or null where it is right. Nothing here imports this project.
"""

import contextlib
import json
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from zoo import samples  # type: ignore[import-not-found]

_TOLERANCE = 2e-4  # Of an output's largest value. Real mistakes start above it.


def _in_onnx_runtime(file: str, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    import onnxruntime

    session = onnxruntime.InferenceSession(file)
    names = [port.name for port in session.get_inputs()]
    by_name = feeds if set(names) == set(feeds) else dict(zip(names, feeds.values(), strict=True))
    return list(session.run(None, by_name))


def _in_litert(file: str, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(model_path=file).get_signature_runner()
    ports = list(runner.get_input_details())
    outputs = runner(**(feeds if len(ports) > 1 else dict(zip(ports, feeds.values(), strict=True))))
    return [outputs[name] for name in sorted(outputs)]


def _fault(file: str, feeds: dict[str, np.ndarray], expected: list[np.ndarray]) -> str | None:
    actual = (_in_onnx_runtime if file.endswith(".onnx") else _in_litert)(file, feeds)
    for got, want in zip(actual, expected, strict=True):
        if got.shape != want.shape:
            return f"the shape is {got.shape} for {want.shape}"
        if not (error := np.abs(got - want).max() / np.abs(want).max()) < _TOLERANCE:
            return f"off by {error:.2g} of the scale"
    return None


def _or_error(action: Callable[..., str | None], *arguments: Any) -> str | None:
    try:
        return action(*arguments)
    except Exception as error:  # noqa: BLE001
        return f"{type(error).__name__}: {' '.join(str(error).split())[:150]}"


def faults(name: str, saved: str, format: str, files: list[str], plain: str) -> dict[str, Any]:
    model, trials = keras.saving.load_model(saved, compile=False), []
    for x in samples(name):
        names = sorted(x) if isinstance(x, dict) else [each.name for each in model.inputs]
        outputs = map(keras.ops.convert_to_numpy, keras.tree.flatten(model(x, training=False)))
        trials.append((dict(zip(names, keras.tree.flatten(x), strict=True)), list(outputs)))

    def first_fault(file: str) -> str | None:
        return next(filter(None, (_or_error(_fault, file, *each) for each in trials)), None)

    def export() -> None:
        model.export(plain, format=format, verbose=False)

    return {"plain": _or_error(export) or first_fault(plain)} | {f: first_fault(f) for f in files}


if __name__ == "__main__":
    name, saved, format, *files = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        found = faults(
            name, saved, format, files, f"{folder}/m.{format.replace('litert', 'tflite')}"
        )
    print(f"\n{json.dumps(found)}")
