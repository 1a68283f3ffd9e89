"""`torch.onnx.export(dynamo=False)` with named dynamic axes, run in ONNX Runtime."""

import functools
from typing import Any

from conformance import Cost, Dim, Path, Scene, Script, Subject

from . import _onnx_runtime, _torch


def _options(scene: Scene) -> dict[str, Any]:
    axes = {
        name: {index: axis.name for index, axis in enumerate(tensor.axes) if isinstance(axis, Dim)}
        for name, tensor in zip(scene.names, scene.tensors, strict=True)
    }
    folding = {"do_constant_folding": False} if scene.options.get("folding") == "off" else {}
    given = {"dynamo": False, "input_names": _torch.input_names(scene), "dynamic_axes": axes}
    return given | _onnx_runtime.chosen_opset(scene) | folding


def export(subject: Subject) -> None:
    module, tensors = _torch.module_of(subject), _torch.tensors(subject.example)
    _torch.export_onnx(module, tensors, str(subject.folder / _onnx_runtime.FILE), _options(subject))


def script(scene: Scene) -> Script:
    lines = _torch.export_onnx_source(scene, _onnx_runtime.FILE, _options(scene))
    return _onnx_runtime.script(scene, lines, ["torch"], by_insertion=True)


PATH = Path(
    "onnx_legacy",
    {"torch": Cost.SIDE_EXPORT},
    functools.partial(_onnx_runtime.load, by_insertion=True),
    script,
    export,
    requires={"*": ["onnx", "onnxruntime"]},
    options={"opset": _onnx_runtime.OPSETS, "folding": ["on", "off"]},
    variations={"torch": [*_onnx_runtime.opsets(7, 20), "folding=off"]},
    standalone=True,
    ops_on=["torch"],
    packs_on=["torch"],
    file=_onnx_runtime.FILE,
)
