"""Runs an ONNX file in ONNX Runtime. Inputs go by name, and outputs by position."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance import Loaded, Scene, Script, Spec, Subject, Tensor, trees
from conformance.records.observation import Extras
from conformance.worker.to_numpy import to_outputs

from ._onnx_audit import audit, open_up
from ._source import source_of

FILE = "model.onnx"
OPSETS = [str(number) for number in range(7, 27)]
_DTYPES = {"float": "float32", "double": "float64"}


def opsets(first: int, last: int) -> list[str]:
    return [f"opset={number}" for number in range(first, last + 1)]


def chosen_opset(scene: Scene) -> dict[str, int]:
    return {"opset_version": int(scene.options["opset"])} if "opset" in scene.options else {}


def load(subject: Subject) -> Loaded:
    import onnx
    import onnxruntime

    file = str(subject.folder / FILE)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    taken = [port.name for port in session.get_inputs()]
    # Exporters drop unused inputs. A file that keeps none of our names keeps their order.
    names = subject.names if set(taken) <= set(subject.names) else taken

    def feeds(inputs: Any) -> dict[str, np.ndarray]:
        given = zip(names, map(_array, trees.flatten(inputs)), strict=False)
        return {name: values for name, values in given if name in taken}

    opened = functools.cache(lambda: open_up(file))

    def examine(inputs: Any) -> Extras:
        claims, outputs = audit(opened(), feeds(inputs))
        return Extras(claims, unoptimised=outputs and to_outputs(subject.pack(outputs)))

    # What the file says, and not what the runtime has inferred from it.
    model = onnx.load(file, load_external_data=False)
    inputs = {port.name: _spec(port) for port in model.graph.input}
    traced_by_dynamo = any("torch.export" in p.key for p in model.graph.metadata_props)
    exporter = model.producer_name
    if exporter == "pytorch":
        exporter += " dynamo" if traced_by_dynamo else " TorchScript"
    return Loaded(
        lambda inputs: subject.pack(session.run(None, feeds(inputs))),
        [inputs.get(name) for name in names],
        list(map(_spec, model.graph.output)),
        exporter,
        examine,
        lambda: onnx.helper.printable_graph(model.graph),
    )


def _array(values: Any) -> np.ndarray:
    """Strings come as TensorFlow tensors of bytes."""
    array = np.asarray(values)
    return np.char.decode(array.astype(bytes), "utf-8") if array.dtype == object else array


def _spec(port: Any) -> Spec:
    import onnx

    tensor = port.type.tensor_type
    shape = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim)
    dtype = onnx.TensorProto.DataType.Name(tensor.elem_type).lower() if tensor.elem_type else None
    return Spec(shape if tensor.HasField("shape") else None, _DTYPES.get(dtype or "", dtype))


def script(scene: Scene, export: Sequence[str], imports: Sequence[str] = ()) -> Script:
    lines = [*export, f'session = onnxruntime.InferenceSession("{FILE}")']
    if isinstance(scene.inputs, Tensor):
        feeds = "{port.name: x for port in session.get_inputs()[:1]}"
    else:
        lines.append(f"feeds = dict(zip({list(scene.names)!r}, keras.tree.flatten(x)))")
        feeds = "{port.name: feeds[port.name] for port in session.get_inputs()}"
    if any(tensor.dtype == "string" for tensor in scene.tensors):
        feeds = f"{{name: np.array(values) for name, values in {feeds}.items()}}"
    declared = (
        "[[dim.dim_value or None for dim in port.type.tensor_type.shape.dim]"
        f' for port in onnx.load("{FILE}").graph.output]'
    )
    return Script(
        lines,
        f"session.run(None, {feeds})",
        [*imports, "onnx", "onnxruntime"],
        declared,
        source_of(open_up, audit),
        f'audit(open_up("{FILE}"), {feeds})[0]',
    )
