"""Gives an ONNX file the model's inputs and outputs: their names, their order and their shapes."""

import pathlib
import re
from typing import Any

import numpy as np

from conformance import Remedy, Subject
from conformance.remedy import Wishes, read_note

from ._frameworks import onnx
from ._onnx_file import editing, graphs, rename

_MOST_INLINE = 2**31 - 2**26  # Bytes of weights. A protobuf ends at 2 GB, with the graph.


def declared_input(name: str, tensor: Any) -> Any:
    kind = np.dtype(object if tensor.dtype == "string" else tensor.dtype)
    axes = [getattr(axis, "name", axis) for axis in tensor.axes]
    return onnx.helper.make_tensor_value_info(
        name, onnx.helper.np_dtype_to_tensor_dtype(kind), axes
    )


def _name_inputs(graph: Any, subject: Subject) -> None:
    """Exporters drop an input that the model does not use, so it is put back."""
    found = [port.name for port in graph.input]
    if not set(found) <= set(subject.names) and len(found) == len(subject.names):
        rename(graph, dict(zip(found, subject.names, strict=True)))
    ports, symbols = {port.name: port for port in graph.input}, {}
    for name, tensor in zip(subject.names, subject.tensors, strict=True):
        ports[name] = port = ports.pop(name, declared_input(name, tensor))  # It moves to the end.
        for dim, axis in zip(port.type.tensor_type.shape.dim, tensor.axes, strict=False):
            if not (dim.HasField("dim_value") or isinstance(axis, int)):
                symbols[dim.dim_param], dim.dim_param = axis.name, axis.name
    del graph.input[:]
    graph.input.extend(ports.values())
    for port in (port for each in graphs(graph) for port in (*each.value_info, *each.output)):
        for dim in (dim for dim in port.type.tensor_type.shape.dim if dim.dim_param):
            dim.dim_param = re.sub(
                r"\w+", lambda word: symbols.get(word[0], word[0]), dim.dim_param
            )


def _name_outputs(graph: Any, subject: Subject, wishes: Wishes) -> None:
    from conformance.worker.remedied import names_of_outputs

    names = names_of_outputs(subject)
    if len(names) != len(graph.output):
        return  # The judge reports that.
    rename(graph, {name: f"{name}/inner" for name in names})
    inferred = [y.shape for y in getattr(subject.model, "outputs", None) or ()]
    declared = {port.name for port in (*graph.input, *graph.value_info)}
    for index, (port, name) in enumerate(zip(graph.output, names, strict=True)):
        kind, dims = port.type.tensor_type.elem_type, port.type.tensor_type.shape.dim
        # Exporters lose the rank behind a loop, and state the traced size for some free axes.
        sizes = inferred[index] if inferred else [dim.dim_value or None for dim in dims]
        if port.name not in declared:
            declared.add(port.name)
            graph.value_info.append(onnx.helper.make_tensor_value_info(port.name, kind, sizes))
        free = [axis and f"{name}_axis{axis}" for axis in range(len(sizes))]
        seen = wishes.output_axes.get(name) or [None] * len(sizes)
        axes = [
            equal or size or free or f"{name}_axis0"
            for equal, size, free in zip(seen, sizes, free, strict=True)
        ]
        graph.node.append(onnx.helper.make_node("Identity", [port.name], [name]))
        port.CopyFrom(onnx.helper.make_tensor_value_info(name, kind, axes))


def _gather_weights(model: Any, file: pathlib.Path, name: str) -> None:
    """They go into the file, or if they are too many, into one file beside it."""
    helper = onnx.external_data_helper
    apart = [each for each in helper._get_all_tensors(model) if helper.uses_external_data(each)]
    old = {file.with_name(helper.ExternalDataInfo(each).location) for each in apart}
    fits = sum(each.stat().st_size for each in old) <= _MOST_INLINE
    with (gathered := file.with_name("gathered")).open("wb") as data:
        for each in apart:
            own = each if fits else onnx.TensorProto(external_data=each.external_data)
            helper.load_external_data_for_tensor(own, str(file.parent))
            if not fits:
                place = {
                    "location": name,
                    "offset": data.tell(),
                    "length": data.write(own.raw_data),
                }
                del each.external_data[:]
                for key, value in place.items():
                    each.external_data.add(key=key, value=str(value))
    for each in old:
        each.unlink()
    gathered.unlink() if fits else gathered.rename(file.with_name(name))


def edit(file: pathlib.Path, subject: Subject) -> None:
    wishes = read_note(subject.folder, Wishes)
    with editing(file) as model:
        _name_inputs(model.graph, subject)
        _name_outputs(model.graph, subject, wishes)
        _gather_weights(model, file, wishes.weights_file or f"{file.name}.data")
        for node in (node for graph in graphs(model.graph) for node in graph.node):
            del node.metadata_props[:]  # dynamo notes a stack trace, with the user's paths.


REMEDY = Remedy(
    "ports",
    "inputs and outputs named, ordered and declared as in the model",
    cures=[],
    runners=["torch/onnx_legacy", "*/onnx*"],
    cases=[],  # No cell fails for a name, so the tests of `export` look at these.
    edit=edit,
    always=True,
)
