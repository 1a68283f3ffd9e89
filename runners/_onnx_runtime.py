"""Runs an ONNX file in ONNX Runtime. Inputs go by name, and outputs by position."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance import Extras, Loaded, Scene, Script, Spec, Subject, Tensor, to_outputs, trees
from conformance.records.error_text import shareable

from ._interface import OUTPUTS, Port, broken_inputs, broken_outputs, inputs_of
from ._onnx_audit import audit, open_up
from ._onnx_subgraphs import add_node, false_claim_in
from ._source import FLAT_X, Source, expression, inline, source_of
from ._torch import input_names

FILE = "model.onnx"
OPSETS = [str(number) for number in range(7, 27)]
_DTYPES = {"float": "float32", "double": "float64"}
_QUANTIZED_OPS = re.compile(r"[Qq]uantize|^Q[A-Z]|Integer|NBits|Bnb4")
# Dynamo refuses a decision by a value. It notes one by a size as a guard, which ONNX drops.
_FREEZES = {"pytorch TorchScript": ("values", "sizes"), "pytorch dynamo": ("sizes",)}
# Of the inputs' values. The audit holds every inner tensor at once, which users' runs never do.
_MOST_AUDITED = 2**18


def opsets(first: int, last: int) -> list[str]:
    return [f"opset={number}" for number in range(first, last + 1)]


def chosen_opset(scene: Scene) -> dict[str, int]:
    return {"opset_version": int(scene.options["opset"])} if "opset" in scene.options else {}


def open_session(file: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def port_names(session: Any, names: Sequence[str]) -> Sequence[str]:
    """If the exporter has renamed the inputs, they are matched by position."""
    taken = [port.name for port in session.get_inputs()]
    return names if set(taken) <= set(names) else taken


def feed_many(session: Any, names: Sequence[str], flat: Any) -> dict[str, Any]:
    """Exporters drop the inputs that a model does not use."""
    taken = [port.name for port in session.get_inputs()]
    given = zip(port_names(session, names), flat, strict=False)
    return {name: values for name, values in given if name in taken}


def feed_one(session: Any, values: Any) -> dict[str, Any]:
    """Gives what `feed_many` would for a single input, and keeps most scripts shorter."""
    return {port.name: values for port in session.get_inputs()[:1]}


def as_array(values: Any) -> np.ndarray:
    """Strings come as TensorFlow tensors of bytes, and ONNX Runtime wants text."""
    array = np.asarray(values)
    return np.char.decode(array.astype(bytes), "utf-8") if array.dtype == object else array


def declared_shape(port: Any) -> Any:
    tensor = port.type.tensor_type
    shape = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim)
    return shape if tensor.HasField("shape") else None


def broken_ports(session: Any, promised: Any, outputs: Any) -> list[str]:
    """`outputs` is `None` for an exporter that does not promise their names."""
    kinds = {"float": "float32", "double": "float64"}
    found = [(port.name, port.type[len("tensor(") : -1]) for port in session.get_inputs()]
    inputs = broken_inputs(promised, [(name, kinds.get(kind, kind)) for name, kind in found], True)
    return inputs + broken_outputs(outputs, [port.name for port in session.get_outputs()])


def _promised(scene: Scene, by_insertion: bool) -> list[Port]:
    ports = dict(zip(scene.names, inputs_of(scene), strict=True))
    return [ports[name] for name in (input_names(scene) if by_insertion else scene.names)]


def load(subject: Subject, by_insertion: bool = False) -> Loaded:
    """With `by_insertion`, the exporter takes the items of a dict as torch does, and unsorted."""
    import onnx

    file = str(subject.folder / FILE)
    session = open_session(file)

    def feeds(inputs: Any) -> dict[str, np.ndarray]:
        flat = list(map(as_array, trees.flatten(inputs)))
        if isinstance(subject.inputs, Tensor):
            return feed_one(session, flat[0])
        return feed_many(session, subject.names, flat)

    opened = functools.cache(lambda: open_up(file))

    def examine(inputs: Any) -> Extras:
        if sum(values.size for values in feeds(inputs).values()) > _MOST_AUDITED:
            return Extras(opened()[0], undeclared=opened()[1])
        claims, gaps, outputs = audit(opened(), feeds(inputs))
        if isinstance(outputs, Exception):
            reason = f"its inner tensors cannot be checked: {' '.join(str(outputs).split())[:300]}"
            return Extras(claims, unchecked=[shareable(reason)], undeclared=gaps)
        unoptimised = outputs and to_outputs(subject.pack(outputs))
        return Extras(claims, unoptimised=unoptimised, undeclared=gaps)

    # Declared shapes are read from the file, since the runtime adds what it has inferred.
    model = onnx.load(file, load_external_data=False)
    inputs = {port.name: _spec(port) for port in model.graph.input}
    traced_by_dynamo = any("torch.export" in p.key for p in model.graph.metadata_props)
    exporter = model.producer_name
    if exporter == "pytorch":
        exporter += " dynamo" if traced_by_dynamo else " TorchScript"
    named = subject.outputs if subject.backend == "tensorflow" else None
    return Loaded(
        lambda inputs: subject.pack(session.run(None, feeds(inputs))),
        [inputs.get(name) for name in port_names(session, subject.names)],
        list(map(_spec, model.graph.output)),
        exporter,
        examine,
        lambda: onnx.helper.printable_graph(model.graph),
        _compression(model.graph) if subject.model is None else "",
        _FREEZES.get(exporter, ()),
        interface=lambda: broken_ports(session, _promised(subject, by_insertion), named),
    )


def _compression(graph: Any) -> str:
    import onnx

    bytes_ = {each.name for each in graph.initializer if each.data_type == onnx.TensorProto.INT8}
    bodies = [each.g for node in graph.node for each in node.attribute if each.HasField("g")]
    if "int8" in map(_compression, bodies) or any(
        _QUANTIZED_OPS.search(node.op_type) or (node.op_type == "Cast" and node.input[0] in bytes_)
        for node in graph.node
    ):
        return "int8"
    return "float16" * any(each.data_type == onnx.TensorProto.FLOAT16 for each in graph.initializer)


def _spec(port: Any) -> Spec:
    import onnx

    kind = port.type.tensor_type.elem_type
    dtype = onnx.TensorProto.DataType.Name(kind).lower() if kind else None
    return Spec(declared_shape(port), _DTYPES.get(dtype or "", dtype))


def script(
    scene: Scene, export: Sequence[str], imports: Sequence[str] = (), by_insertion: bool = False
) -> Script:
    named = OUTPUTS if scene.backend == "tensorflow" else None
    has_strings = any(tensor.dtype == "string" for tensor in scene.tensors)
    feeds: str
    if isinstance(scene.inputs, Tensor):
        feeds = expression(feed_one, values=Source("as_array(x)" if has_strings else "x"))
    else:
        flat = f"map(as_array, {FLAT_X})" if has_strings else FLAT_X
        feeds = f"feed_many(session, {list(scene.names)}, {flat})"
    return Script(
        [*export, *inline(open_session, "session", file=FILE)],
        f"session.run(None, {feeds})",
        [*imports, "onnx", "onnxruntime"],
        f'list(map(declared_shape, onnx.load("{FILE}").graph.output))',
        source_of(port_names, feed_many, as_array, declared_shape)
        + source_of(add_node, false_claim_in, open_up, audit)
        + source_of(broken_inputs, broken_outputs, broken_ports),
        f'sum(audit(open_up("{FILE}"), {feeds})[:2], [])',
        interface=f"broken_ports(session, {_promised(scene, by_insertion)}, {named})",
    )
