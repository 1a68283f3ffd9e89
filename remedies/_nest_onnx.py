"""Writes the markers in an ONNX file as `Loop` and `If`. A body sees the tensors outside it."""

import pathlib
from collections.abc import Iterable, Sequence
from typing import Any

from . import _bodies
from ._frameworks import onnx
from ._onnx_file import editing, graphs, set_nodes
from ._trace import OUR_DOMAIN


def nest_onnx(file: pathlib.Path) -> None:
    with editing(file) as model:
        # An inner body ends before the one that holds it, and so is nested first.
        while ends := [
            place
            for place, node in enumerate(model.graph.node)
            if node.domain == OUR_DOMAIN and node.op_type != "Enter"
        ]:
            flat = _Flat(model.graph)
            (_branch if flat.nodes[ends[0]].op_type == "Choose" else _loop)(flat, ends[0])
        for opset in [each for each in model.opset_import if each.domain == OUR_DOMAIN]:
            model.opset_import.remove(opset)


class _Flat:
    """A node is known by its place."""

    def __init__(self, graph: Any) -> None:
        self.graph, self.nodes = graph, list(graph.node)
        self._makers = {name: at for at, node in enumerate(self.nodes) for name in node.output}
        self.needs = {at: self.makers(_taken(node)) for at, node in enumerate(self.nodes)}
        self._types = {p.name: p.type for p in (*graph.input, *graph.value_info, *graph.output)}

    def makers(self, names: Iterable[str]) -> list[int]:
        return [self._makers[name] for name in names if name and name in self._makers]

    def port(self, name: str, like: str, drop: int = 0) -> Any:
        """It has the dtype and the rank of `like`, less `drop` axes."""
        kind = self._types[like].tensor_type
        sizes = [dim.dim_value or None for dim in kind.shape.dim][drop:]
        return onnx.helper.make_tensor_value_info(name, kind.elem_type, sizes)

    def body(self, places: set[int], inputs: list[Any], results: Sequence[tuple[str, Any]]) -> Any:
        """`results` pairs the name of a tensor with the port that gives it."""
        nodes = [self.nodes[at] for at in sorted(places)]
        nodes += [onnx.helper.make_node("Identity", [name], [p.name]) for name, p in results]
        ports = [port for _, port in results]
        return onnx.helper.make_graph(nodes, ports[0].name, inputs, ports)

    def replace(self, marker: int, new: list[Any], moved: set[int]) -> None:
        kept = [[] if at in moved else [node] for at, node in enumerate(self.nodes)]
        kept[marker] = new
        inner = {name for at in moved for name in self.nodes[at].output}
        declared = [port for port in self.graph.value_info if port.name not in inner]
        set_nodes(self.graph, [node for each in kept for node in each])
        del self.graph.value_info[:]
        self.graph.value_info.extend(declared)


def _taken(node: Any) -> list[str]:
    bodies = (inner for each in node.attribute if each.HasField("g") for inner in graphs(each.g))
    return [*node.input, *(name for body in bodies for n in body.node for name in n.input)]


def _loop(flat: _Flat, marker: int) -> None:
    helper, kinds, end = onnx.helper, onnx.TensorProto, flat.nodes[marker]
    (first,) = flat.makers(end.input[:1])
    (start, *initial), (step, *inner) = flat.nodes[first].input, flat.nodes[first].output
    moved = _bodies.after(flat.needs, [first], without=marker)
    inputs = [
        helper.make_tensor_value_info(step, kinds.INT64, []),
        helper.make_tensor_value_info(f"{step}/goes", kinds.BOOL, []),
        *(flat.port(name, like) for name, like in zip(inner, end.output, strict=False)),
    ]
    given = end.input[1 + len(inner) :]
    goes_on = given[0] if end.op_type == "While" else inputs[1].name
    results = [(goes_on, helper.make_tensor_value_info(f"{step}/goes_on", kinds.BOOL, []))]
    for index, (name, like) in enumerate(zip(given, end.output, strict=True)):
        results.append((name, flat.port(f"{like}/step", like, drop=index >= len(inner))))
    if end.op_type == "While":
        before, limits = [], ["", start]
    else:
        limits = [f"{step}/count", f"{step}/true"]
        yes = helper.make_tensor("", kinds.BOOL, [], [True])
        before = [
            helper.make_node("Size", [start], limits[:1]),
            helper.make_node("Constant", [], limits[1:], value=yes),
        ]
    body = flat.body(moved - {first}, inputs, results)
    loop = helper.make_node("Loop", [*limits, *initial], end.output, body=body)
    flat.replace(marker, [*before, loop], moved)


def _branch(flat: _Flat, marker: int) -> None:
    end = flat.nodes[marker]
    condition, count = end.input[0], len(end.output)
    sides = {"then_branch": end.input[1:][:count], "else_branch": end.input[1:][count:]}
    outputs, bodies, moved = [port.name for port in flat.graph.output], {}, set()
    for (side, own), other in zip(sides.items(), reversed(sides.values()), strict=True):
        others = flat.makers([condition, *other, *outputs])
        moved |= (places := _bodies.only_for(flat.needs, flat.makers(own), others, marker))
        ports = [flat.port(f"{name}/{side}", name) for name in end.output]
        bodies[side] = flat.body(places, [], list(zip(own, ports, strict=True)))
    flat.replace(marker, [onnx.helper.make_node("If", [condition], end.output, **bodies)], moved)
