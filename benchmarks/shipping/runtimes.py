"""Runs a file in its stock runtime. Nothing here imports this project.

Each function opens a file, and returns a function of the inputs by name and of the same inputs in
the model's structure. That returns the outputs by name, in their order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Run = Callable[[Arrays, Any], Arrays]


def _by_port(feeds: Arrays, ports: list[str]) -> Arrays:
    """Where an exporter has renamed the inputs, they go in order."""
    if set(ports) <= set(feeds):
        return {name: feeds[name] for name in ports}
    return dict(zip(ports, feeds.values(), strict=True))


def _onnx(file: str) -> Run:
    import onnxruntime

    session = onnxruntime.InferenceSession(file)
    takes, gives = (
        [p.name for p in ports] for ports in (session.get_inputs(), session.get_outputs())
    )
    return lambda feeds, x: dict(zip(gives, session.run(None, _by_port(feeds, takes)), strict=True))


def _litert(file: str) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(model_path=file).get_signature_runner()
    takes = sorted(runner.get_input_details())
    return lambda feeds, x: dict(sorted(runner(**_by_port(feeds, takes)).items()))


def _openvino(file: str) -> Run:
    import openvino

    # A compiled port also has the names of what was fused into it, so the file's are taken.
    model = openvino.Core().read_model(file)
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def names(ports: Any) -> list[str]:
        return [port.any_name if port.names else str(at) for at, port in enumerate(ports)]

    def run(feeds: Arrays, x: Any) -> Arrays:
        outputs = compiled(list(_by_port(feeds, names(model.inputs)).values())).to_tuple()
        return dict(zip(names(model.outputs), outputs, strict=True))

    return run


def _pt2(file: str) -> Run:
    import torch
    from keras import tree

    module = torch.export.load(file).module()

    def run(feeds: Arrays, x: Any) -> Arrays:
        y = module(tree.map_structure(torch.as_tensor, x))
        names = sorted(y) if isinstance(y, dict) else map(str, range(len(tree.flatten(y))))
        return {n: each.detach().numpy() for n, each in zip(names, tree.flatten(y), strict=True)}

    return run


RUNTIMES = {"onnx": _onnx, "litert": _litert, "openvino": _openvino, "pt2": _pt2}
SUFFIXES = {"onnx": ".onnx", "litert": ".tflite", "openvino": ".xml", "pt2": ".pt2"}
