"""`torch.onnx.export(dynamo=False)` with named dynamic axes, run in ONNX Runtime."""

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
    import torch

    # A dict at the end stands for the keyword arguments, so there must be one.
    args: Any = (_torch.tensors(subject.example), {})
    file = str(subject.folder / _onnx_runtime.FILE)
    torch.onnx.export(_torch.module(subject), args, file, **_options(subject))


def script(scene: Scene) -> Script:
    options = ", ".join(f"{name}={value!r}" for name, value in _options(scene).items())
    line = f'torch.onnx.export(module, (*args, {{}}), "{_onnx_runtime.FILE}", {options})'
    return _onnx_runtime.script(scene, [*_torch.module_source(scene), line], ["torch"])


PATH = Path(
    "onnx_legacy",
    {"torch": Cost.SIDE_EXPORT},
    _onnx_runtime.load,
    script,
    export,
    requires={"*": ["onnx", "onnxruntime"]},
    options={"opset": _onnx_runtime.OPSETS, "folding": ["on", "off"]},
    variations={"torch": [*_onnx_runtime.opsets(7, 20), "folding=off"]},
    standalone=True,
    file=_onnx_runtime.FILE,
)
