"""`torch.onnx.export(dynamo=True)`, run in ONNX Runtime."""

from typing import Any

from conformance import Cost, Path, Scene, Script, Subject

from . import _onnx_runtime, _torch


def _options(scene: Scene) -> dict[str, Any]:
    folding = {"optimize": False} if scene.options.get("folding") == "off" else {}
    return _onnx_runtime.chosen_opset(scene) | folding


def export(subject: Subject) -> None:
    import torch

    torch.onnx.export(
        _torch.module(subject),
        (_torch.tensors(subject.example), {}),  # A dict that comes last holds keyword arguments.
        subject.folder / _onnx_runtime.FILE,
        input_names=_torch.input_names(subject),
        dynamic_shapes=_torch.dynamic_shapes(subject),
        dynamo=True,
        verbose=False,
        **_options(subject),
    )


def script(scene: Scene) -> Script:
    more = "".join(f", {name}={value}" for name, value in _options(scene).items())
    lines = [
        *_torch.module_source(scene),
        _torch.dynamic_shapes_source(scene),
        f'torch.onnx.export(module, (*args, {{}}), "{_onnx_runtime.FILE}", dynamo=True,',
        f"                  input_names={_torch.input_names(scene)}, dynamic_shapes=shapes{more})",
    ]
    return _onnx_runtime.script(scene, lines, ["torch"])


PATH = Path(
    "onnx_dynamo",
    {"torch": Cost.SLOW_EXPORT},
    _onnx_runtime.load,
    script,
    export,
    requires={"*": ["onnx", "onnxruntime", "onnxscript"]},
    options={"opset": _onnx_runtime.OPSETS, "folding": ["on", "off"]},
    variations={"torch": [*_onnx_runtime.opsets(18, 23), "folding=off"]},
    standalone=True,
    file=_onnx_runtime.FILE,
)
