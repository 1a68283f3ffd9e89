"""`torch.onnx.export(dynamo=True)`, run in ONNX Runtime."""

import functools
from typing import Any

from conformance import Cost, Path, Scene, Script, Subject
from conformance.cases.ranks import Rank

from . import _onnx_runtime, _torch
from ._source import Source


def _options(scene: Scene, shapes: Any) -> dict[str, Any]:
    names = _torch.input_names(scene)
    given = {"dynamo": True, "input_names": names, "dynamic_shapes": shapes, "verbose": False}
    folding = {"optimize": False} if scene.options.get("folding") == "off" else {}
    return given | _onnx_runtime.chosen_opset(scene) | folding


def export(subject: Subject) -> None:
    module, tensors = _torch.module_of(subject), _torch.tensors(subject.example)
    options = _options(subject, _torch.dynamic_shapes(subject))
    _torch.export_onnx(module, tensors, subject.folder / _onnx_runtime.FILE, options)


def script(scene: Scene) -> Script:
    lines = _torch.export_onnx_source(scene, _onnx_runtime.FILE, _options(scene, Source("shapes")))
    return _onnx_runtime.script(
        scene, [_torch.dynamic_shapes_source(scene), *lines], ["torch"], by_insertion=True
    )


PATH = Path(
    "onnx_dynamo",
    {"torch": Cost.SLOW_MINOR_EXPORT.reaching(Rank.FIRST)},
    functools.partial(_onnx_runtime.load, by_insertion=True),
    script,
    export,
    requires={"*": ["onnx", "onnxruntime", "onnxscript"]},
    options={"opset": _onnx_runtime.OPSETS, "folding": ["on", "off"]},
    variations={"torch": [*_onnx_runtime.opsets(18, 23), "folding=off"]},
    packages={"onnxscript": "microsoft/onnxscript"},
    standalone=True,
    ops_on=["torch"],
    packs_on=["torch"],
    file=_onnx_runtime.FILE,
)
