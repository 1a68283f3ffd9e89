"""`model.export(format="onnx")`, run in ONNX Runtime."""

from conformance import Cost, Path, Scene, Script, Subject
from conformance.cases.ranks import Rank

from . import _onnx_runtime
from ._lives import with_lives
from ._model_export import export_model, export_source


def export(subject: Subject) -> None:
    export_model(subject, _onnx_runtime.FILE, "onnx", **_onnx_runtime.chosen_opset(subject))


def script(scene: Scene) -> Script:
    lines = export_source(scene, _onnx_runtime.FILE, "onnx", **_onnx_runtime.chosen_opset(scene))
    return _onnx_runtime.script(scene, lines)


_CONVERTED = Cost.EXPORT.reaching(Rank.VALUES)
COSTS = {"torch": Cost.QUICK_EXPORT, "jax": _CONVERTED, "tensorflow": _CONVERTED}
PATH = with_lives(
    Path(
        "onnx",
        COSTS,
        _onnx_runtime.load,
        script,
        export,
        requires={
            "*": ["onnx", "onnxruntime"],
            "jax": ["jax2onnx", "flax.nnx"],  # jax2onnx hides the error if that does not import.
            "tensorflow": ["tf2onnx"],
        },
        options={"opset": _onnx_runtime.OPSETS},
        variations={
            "torch": _onnx_runtime.opsets(7, 20),
            "tensorflow": _onnx_runtime.opsets(14, 18),
            "jax": _onnx_runtime.opsets(21, 23),
        },
        ops_on=[*COSTS],
        standard_ops_on=[*COSTS],
        packages={
            "onnx": "onnx/onnx",
            "onnxruntime": "microsoft/onnxruntime",
            "tf2onnx": "onnx/tensorflow-onnx",
            "jax2onnx": "enpasos/jax2onnx",
        },
        standalone=True,
        packs_on=["torch", "tensorflow"],
        shipped=True,
        alternatives=["onnx_legacy", "onnx_dynamo"],
        file=_onnx_runtime.FILE,
    )
)
