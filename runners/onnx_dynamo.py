"""`torch.onnx.export(dynamo=True)`, run in ONNX Runtime."""

from conformance import Cost, Path, Scene, Script, Subject

from . import _onnx_runtime, _torch


def export(subject: Subject) -> None:
    import torch

    torch.onnx.export(
        subject.model.eval(),
        (_torch.tensors(subject.example),),
        subject.folder / _onnx_runtime.FILE,
        kwargs={"training": False},
        input_names=list(subject.names),
        dynamic_shapes=_torch.dynamic_shapes(subject),
        dynamo=True,
        verbose=False,
    )


def script(scene: Scene) -> Script:
    lines = [
        *_torch.arguments_source(scene),
        f'torch.onnx.export(model.eval(), args, "{_onnx_runtime.FILE}", kwargs={{"training": False}},',
        f"                  input_names={list(scene.names)!r}, dynamic_shapes=shapes, dynamo=True)",
    ]
    return _onnx_runtime.script(scene, lines, ["torch"])


PATH = Path(
    "onnx_dynamo",
    {"torch": Cost.SLOW_EXPORT},
    _onnx_runtime.load,
    script,
    export,
    requires={"*": ["onnx", "onnxruntime", "onnxscript"]},
)
