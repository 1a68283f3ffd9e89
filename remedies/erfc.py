"""Writes `Erfc`, which ONNX lacks and TensorFlow's `gelu` uses, as one minus `Erf`."""

import pathlib
from typing import Any

from conformance import Remedy

from ._onnx_file import editing, graphs, set_nodes


def _equal_nodes(node: Any) -> list[Any]:
    from onnx.helper import make_node

    if node.op_type != "Erfc":
        return [node]
    (x,), (y,) = node.input, node.output
    return [
        make_node("Erf", [x], [f"{y}/erf"]),
        make_node("Constant", [], [f"{y}/one"], value_float=1.0),
        make_node("CastLike", [f"{y}/one", x], [f"{y}/cast"]),
        make_node("Sub", [f"{y}/cast", f"{y}/erf"], [y]),
    ]


def edit(file: pathlib.Path, subject: Any) -> bool:
    with editing(file) as model:
        holders = [g for g in graphs(model.graph) if any(n.op_type == "Erfc" for n in g.node)]
        for graph in reversed(holders):  # Bodies first, since nodes are copied.
            set_nodes(graph, [each for node in graph.node for each in _equal_nodes(node)])
    return bool(holders)


REMEDY = Remedy(
    "erfc",
    "Erfc nodes written as one minus Erf",
    cures=["tf2onnx-erfc"],
    runners=["tensorflow/onnx"],
    cases=["activation/activation[activation=gelu]"],
    edit=edit,
)
