"""Declares the ranks of what a `Loop` carries, which ONNX does not infer."""

import pathlib
from collections.abc import Iterator
from typing import Any

from conformance import Remedy

from ._onnx_file import editing, graphs


def _ranks(model: Any) -> dict[str, tuple[int, int]]:
    """The dtype and the rank of each tensor for which ONNX knows both."""
    from onnx import shape_inference

    found: dict[str, tuple[int, int]] = {}
    for graph in graphs(shape_inference.infer_shapes(model, data_prop=True).graph):
        types = {
            p.name: p.type.tensor_type for p in (*graph.input, *graph.value_info, *graph.output)
        }
        found |= {
            n: (t.elem_type, len(t.shape.dim)) for n, t in types.items() if t.HasField("shape")
        }
        found |= {each.name: (each.data_type, len(each.dims)) for each in graph.initializer}
    return found


def _results(model: Any, loop: Any) -> Iterator[tuple[str, int, int]]:
    """A carried tensor keeps its rank."""
    ranks = _ranks(model)
    for first, last in zip(loop.input[2:], loop.output, strict=False):
        if first in ranks and last not in ranks:
            yield last, *ranks[first]


def edit(file: pathlib.Path, subject: Any) -> bool:
    from onnx.helper import make_tensor_value_info

    with editing(file) as model:
        declared, is_changed = model.graph.value_info, False
        for loop in (node for node in model.graph.node if node.op_type == "Loop"):
            for name, kind, rank in _results(model, loop):
                port = (
                    next((each for each in declared if each.name == name), None) or declared.add()
                )
                port.CopyFrom(make_tensor_value_info(name, kind, [None] * rank))
                is_changed = True
    return is_changed


REMEDY = Remedy(
    "loop_ranks",
    "the ranks of its loop's results declared",
    cures=["tf2onnx-loop-rank"],
    runners=["tensorflow/onnx"],
    cases=["recurrent/simple_rnn[return_sequences=True]"],
    edit=edit,
)
