"""Counts the axes of `Transpose` from the front, as ONNX demands."""

import pathlib
from typing import Any

from conformance import Remedy

from ._onnx_file import editing, graphs


def edit(file: pathlib.Path, subject: Any) -> None:
    with editing(file) as model:
        nodes = (node for graph in graphs(model.graph) for node in graph.node)
        for order in (a.ints for n in nodes if n.op_type == "Transpose" for a in n.attribute):
            order[:] = [axis % len(order) for axis in order]


REMEDY = Remedy(
    "transposes",
    "negative axes of Transpose nodes made positive",
    cures=["onnx-negative-transpose"],
    runners=["torch/onnx", "torch/onnx_legacy"],
    cases=["reshaping/up_sampling2d[interpolation=lanczos3]"],
    edit=edit,
)
