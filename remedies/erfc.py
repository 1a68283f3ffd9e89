"""Writes `Erfc`, which ONNX lacks and TensorFlow's `gelu` uses, as one minus `Erf`."""

import pathlib
from typing import Any

from conformance import Remedy

from ._onnx_file import editing, graphs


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


def edit(file: pathlib.Path, subject: Any) -> None:
    with editing(file) as model:
        for graph in reversed(list(graphs(model.graph))):  # Bodies first, since nodes are copied.
            nodes = [each for node in graph.node for each in _equal_nodes(node)]
            del graph.node[:]
            graph.node.extend(nodes)


REMEDY = Remedy(
    "erfc",
    "Erfc nodes written as one minus Erf",
    cures=["tf2onnx-erfc"],
    runners=["tensorflow/onnx"],
    cases=["activation/activation[activation=gelu]"],
    edit=edit,
)
