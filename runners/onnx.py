"""`model.export(format="onnx")`, run in ONNX Runtime."""

from conformance import Cost, Path, Scene, Script, Subject

from . import _onnx_runtime
from ._model_export import export_model, export_source


def export(subject: Subject) -> None:
    export_model(subject, _onnx_runtime.FILE, "onnx")


def script(scene: Scene) -> Script:
    return _onnx_runtime.script(scene, export_source(scene, _onnx_runtime.FILE, "onnx"))


PATH = Path(
    "onnx",
    {"torch": Cost.QUICK_EXPORT, "jax": Cost.EXPORT, "tensorflow": Cost.EXPORT},
    _onnx_runtime.load,
    script,
    export,
    requires={"*": ["onnx", "onnxruntime"], "jax": ["jax2onnx"], "tensorflow": ["tf2onnx"]},
)
