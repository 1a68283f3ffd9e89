"""Gives an ONNX file the model's inputs and outputs: their names, their order and their shapes."""

import pathlib
from typing import Any

import numpy as np

from conformance import Remedy, Subject, trees

from ._onnx_file import editing, graphs


def _output_names(subject: Subject) -> list[str]:
    places = [place for place, _ in trees.walk(subject.outputs)]
    if isinstance(subject.outputs, dict) and len(places) == len(subject.outputs):
        return sorted(subject.outputs)
    layers = [y._keras_history.operation.name for y in _symbolic_outputs(subject)]
    if len(set(layers)) == len(places):
        return layers
    return [f"output_{index}" for index in range(len(places))]


def _symbolic_outputs(subject: Subject) -> list[Any]:
    """A subclassed model has none."""
    return list(getattr(subject.model, "outputs", None) or [])


def _rename(whole: Any, names: dict[str, str]) -> None:
    for graph in graphs(whole):
        for each in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            each.name = names.get(each.name, each.name)
        for listed in (side for node in graph.node for side in (node.input, node.output)):
            listed[:] = [names.get(name, name) for name in listed]


def _name_inputs(graph: Any, subject: Subject) -> None:
    """Exporters drop an input that the model does not use, so it is put back."""
    from onnx import helper

    found = [port.name for port in graph.input]
    if not set(found) <= set(subject.names) and len(found) == len(subject.names):
        _rename(graph, dict(zip(found, subject.names, strict=True)))
    ports = {port.name: port for port in graph.input}
    for name, tensor in zip(subject.names, subject.tensors, strict=True):
        kind = np.dtype(object if tensor.dtype == "string" else tensor.dtype)
        axes = [getattr(axis, "name", axis) for axis in tensor.axes]
        new = helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(kind), axes)
        ports[name] = ports.pop(name, new)  # This moves it to the end.
    del graph.input[:]
    graph.input.extend(ports.values())


def _name_outputs(graph: Any, subject: Subject) -> None:
    from onnx import helper

    inputs = {port.name for port in graph.input}
    names = [f"{name}_output" if name in inputs else name for name in _output_names(subject)]
    if len(names) != len(graph.output):
        return  # The judge reports that.
    _rename(graph, {name: f"{name}/inner" for name in names})
    # Exporters lose the rank behind a loop, and state the traced size for some free axes.
    for port, y in zip(graph.output, _symbolic_outputs(subject), strict=False):
        kind, shape = port.type.tensor_type.elem_type, port.type.tensor_type.shape
        stated = [dim.dim_param or None for dim in shape.dim] + [None] * len(y.shape)
        axes = [free if size is None else size for size, free in zip(y.shape, stated, strict=False)]
        port.CopyFrom(helper.make_tensor_value_info(port.name, kind, axes))
    declared = {port.name for port in (*graph.input, *graph.value_info)}
    for port, name in zip(graph.output, names, strict=True):
        if port.name not in declared:
            declared.add(port.name)
            graph.value_info.append(port)
        graph.node.append(helper.make_node("Identity", [port.name], [name]))
        port.name = name


def edit(file: pathlib.Path, subject: Subject) -> None:
    with editing(file) as model:
        _name_inputs(model.graph, subject)
        _name_outputs(model.graph, subject)


REMEDY = Remedy(
    "ports",
    "inputs and outputs named, ordered and declared as in the model",
    cures=[],
    runners=["torch/onnx_legacy", "*/onnx*"],
    cases=[],  # No cell fails for a name, so the tests of `export` look at these.
    edit=edit,
    always=True,
)
