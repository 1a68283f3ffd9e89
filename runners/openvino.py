"""`model.export(format="openvino")`, run in OpenVINO. Inputs and outputs go by position."""

from typing import Any

import numpy as np

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject, trees
from conformance.cases.ranks import Rank

from ._interface import Port, broken_inputs, inputs_of
from ._lives import with_lives
from ._model_export import export_model, export_source
from ._source import FLAT_X, source_of

FILE = "model.xml"


def export(subject: Subject) -> None:
    export_model(subject, FILE, "openvino")


def open_openvino(file: str) -> Any:
    import openvino

    # By default OpenVINO computes in bfloat16 on CPUs that have it.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return openvino.Core().compile_model(file, "CPU", settings)


def call_openvino(compiled: Any, flat: list[Any], order: list[int]) -> list[Any]:
    import ml_dtypes

    inputs = [np.asarray(flat[place]) for place in order]
    # NumPy has no bfloat16, so OpenVINO returns its bytes as float16.
    return [
        y.view(ml_dtypes.bfloat16) if port.get_element_type().get_type_name() == "bf16" else y
        for port, y in zip(compiled.outputs, compiled(inputs).to_tuple(), strict=True)
    ]


def declared_shape(port: Any) -> Any:
    shape = port.get_partial_shape()
    if shape.rank.is_dynamic:
        return None
    return tuple(size.get_length() if size.is_static else None for size in shape)


def _order(scene: Scene) -> list[int]:
    """For each input of the file, its place in Keras's flat order."""
    places = list(range(len(scene.names)))
    if scene.backend == "openvino":
        return places
    return trees.in_insertion_order(trees.pack(scene.inputs, places))


def broken_ports(model: Any, promised: Any) -> list[str]:
    """The runtime converts an input of another dtype without a word."""
    found = []
    for port in model.inputs:
        kind = port.get_element_type()
        dtype = None if kind.is_dynamic() else kind.to_dtype().name
        dtype = {"bf16": "bfloat16", "string": "string"}.get(kind.get_type_name(), dtype)
        found.append((min(port.get_names(), default=""), dtype))
    return broken_inputs(promised, found, True)


def _promised(scene: Scene) -> list[Port]:
    """Keras names the inputs after the signature, but from torch only after the keys of a dict."""
    is_named = scene.backend in ("tensorflow", "jax") or (
        scene.backend == "torch" and isinstance(scene.inputs, dict)
    )
    ports = [inputs_of(scene)[place] for place in _order(scene)]
    return [(name if is_named else None, dtype) for name, dtype in ports]


def load(subject: Subject) -> Loaded:
    import openvino

    file = str(subject.folder / FILE)
    compiled, model, order = open_openvino(file), openvino.Core().read_model(file), _order(subject)

    def call(inputs: Any) -> Any:
        return subject.pack(call_openvino(compiled, trees.flatten(inputs), order))

    inputs = dict(zip(order, map(_spec, model.inputs), strict=False))
    return Loaded(
        call,
        [inputs.get(place) for place in sorted(order)],
        list(map(_spec, model.outputs)),
        graph=lambda: "\n".join(map(str, model.get_ordered_ops())),
        compression=_compression(model) if subject.model is None else "",
        freezes=("values", "sizes") if _is_from_torch(model, subject) else (),
        interface=lambda: broken_ports(model, _promised(subject)),
    )


def _is_from_torch(model: Any, subject: Subject) -> bool:
    if subject.model is not None:
        return subject.backend == "torch"
    return any("aten::" in node.get_friendly_name() for node in model.get_ops())


def _compression(model: Any) -> str:
    """A compressed weight is a narrow constant, which a `Convert` widens."""
    nodes = model.get_ops()
    narrow = {
        node.get_input_element_type(0).get_type_name()
        for node in nodes
        if node.get_type_name() == "Convert"
        and node.input_value(0).get_node().get_type_name() == "Constant"
    }
    if narrow & {"i8", "u8", "i4", "u4"} or any(n.get_type_name() == "FakeQuantize" for n in nodes):
        return "int8"
    return "float16" * ("f16" in narrow)


def _spec(port: Any) -> Spec:
    kind = port.get_element_type()
    dtype = None if kind.is_dynamic() else kind.to_dtype().name
    dtype = {"bf16": "bfloat16", "string": "string"}.get(kind.get_type_name(), dtype)
    return Spec(declared_shape(port), dtype)


def script(scene: Scene) -> Script:
    order = _order(scene)
    earlier = [
        "with contextlib.suppress(RuntimeError):  # A call may depend on the one before.",
        f"    call_openvino(compiled, list(map(np.copy, keras.tree.flatten(example))), {order})",
    ]
    return Script(
        [*export_source(scene, FILE, "openvino"), f'compiled = open_openvino("{FILE}")', *earlier],
        f"call_openvino(compiled, {FLAT_X}, {order})",
        ["contextlib", "openvino"],
        f'list(map(declared_shape, openvino.Core().read_model("{FILE}").outputs))',
        source_of(open_openvino, call_openvino, declared_shape, broken_inputs, broken_ports),
        interface=f'broken_ports(openvino.Core().read_model("{FILE}"), {_promised(scene)})',
    )


COSTS = {
    **dict.fromkeys(("tensorflow", "torch"), Cost.SIDE_EXPORT.reaching(Rank.VALUES)),
    "jax": Cost.SIDE_EXPORT,  # It fails for every model.
    "openvino": Cost.SLOW_EXPORT.reaching(Rank.VALUES),
}
PATH = with_lives(
    Path(
        "openvino",
        COSTS,
        load,
        script,
        export,
        requires={"*": ["openvino"], "jax": ["tensorflow"]},
        packages={"openvino": "openvinotoolkit/openvino"},
        standalone=True,
        ops_on=["torch", "tensorflow", "openvino"],
        standard_ops_on=["openvino"],
        packs_on=["torch", "tensorflow"],
        shipped=True,
        file=FILE,
        runtime='Compile it with {"INFERENCE_PRECISION_HINT": "f32"}. By default OpenVINO computes'
        " in bfloat16 on CPUs that have it, which was not checked.",
    )
)
