"""`model.export(format="openvino")`, run in OpenVINO. Inputs and outputs go by position."""

from typing import Any

import numpy as np

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject, trees

from ._model_export import export_model, export_source
from ._source import source_of

FILE = "model.xml"


def export(subject: Subject) -> None:
    export_model(subject, FILE, "openvino")


def open_openvino(file: str) -> Any:
    import openvino

    # Left to itself, it computes in bfloat16 on CPUs that have it.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return openvino.Core().compile_model(file, "CPU", settings)


def call_openvino(compiled: Any, inputs: list[Any]) -> list[Any]:
    import ml_dtypes

    # NumPy has no bfloat16, so OpenVINO returns its bytes as float16.
    return [
        y.view(ml_dtypes.bfloat16) if port.get_element_type().get_type_name() == "bf16" else y
        for port, y in zip(compiled.outputs, compiled(inputs).to_tuple(), strict=True)
    ]


def _order(scene: Scene) -> list[int]:
    """For each input of the file, its place in Keras's flat order."""
    places = list(range(len(scene.names)))
    if scene.backend == "openvino":
        return places
    return trees.in_insertion_order(trees.pack(scene.inputs, places))


def load(subject: Subject) -> Loaded:
    import openvino

    file = str(subject.folder / FILE)
    compiled, model, order = open_openvino(file), openvino.Core().read_model(file), _order(subject)

    def call(inputs: Any) -> Any:
        flat = trees.flatten(inputs)
        return subject.pack(call_openvino(compiled, [np.asarray(flat[place]) for place in order]))

    inputs = dict(zip(order, map(_spec, model.inputs), strict=False))
    return Loaded(
        call,
        [inputs.get(place) for place in sorted(order)],
        list(map(_spec, model.outputs)),
        graph=lambda: "\n".join(map(str, model.get_ordered_ops())),
    )


def _spec(port: Any) -> Spec:
    shape, kind = port.get_partial_shape(), port.get_element_type()
    dtype = None if kind.is_dynamic() else kind.to_dtype().name
    dtype = {"bf16": "bfloat16", "string": "string"}.get(kind.get_type_name(), dtype)
    if shape.rank.is_dynamic:
        return Spec(None, dtype)
    return Spec(tuple(size.get_length() if size.is_static else None for size in shape), dtype)


def script(scene: Scene) -> Script:
    fed = f"[keras.tree.flatten(x)[place] for place in {_order(scene)}]"
    first = fed.replace("(x)", "(example)")
    earlier = [
        "with contextlib.suppress(RuntimeError):  # A call may depend on the one before.",
        f"    call_openvino(compiled, [np.copy(each) for each in {first}])",
    ]
    return Script(
        [*export_source(scene, FILE, "openvino"), f'compiled = open_openvino("{FILE}")', *earlier],
        f"call_openvino(compiled, {fed})",
        ["contextlib", "openvino"],
        "[None if shape.rank.is_dynamic"
        " else [n.get_length() if n.is_static else None for n in shape]"
        f' for port in openvino.Core().read_model("{FILE}").outputs'
        " for shape in [port.get_partial_shape()]]",
        source_of(open_openvino, call_openvino),
    )


PATH = Path(
    "openvino",
    dict.fromkeys(("tensorflow", "torch", "jax"), Cost.SIDE_EXPORT)
    | {"openvino": Cost.SLOW_EXPORT},
    load,
    script,
    export,
    requires={"*": ["openvino"], "jax": ["tensorflow"]},
    standalone=True,
    shipped=True,
    file=FILE,
)
