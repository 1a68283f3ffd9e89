"""Counts the axes of `Transpose` from the front, as ONNX demands."""

import pathlib
from typing import Any

from conformance import Remedy

from ._onnx_file import editing, graphs
from ._trace import ONNX


def edit(file: pathlib.Path, subject: Any) -> bool:
    with editing(file) as model:
        nodes = (node for graph in graphs(model.graph) for node in graph.node)
        orders = (a.ints for n in nodes if n.op_type == "Transpose" for a in n.attribute)
        for order in (negative := [order for order in orders if min(order) < 0]):
            order[:] = [axis % len(order) for axis in order]
    return bool(negative)


REMEDY = Remedy(
    "transposes",
    "negative axes of Transpose nodes made positive",
    cures=["onnx-negative-transpose"],
    runners=["torch/onnx", *ONNX],
    cases=["reshaping/up_sampling2d[interpolation=lanczos3]"],
    edit=edit,
)
