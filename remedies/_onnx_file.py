"""Edits an ONNX file in place."""

import contextlib
import pathlib
from collections.abc import Iterator
from typing import Any

from ._frameworks import onnx


@contextlib.contextmanager
def editing(file: pathlib.Path) -> Iterator[Any]:
    """Yields the model. Weights that lie in other files stay there."""
    model = onnx.load(file, load_external_data=False)
    yield model
    file.write_bytes(model.SerializeToString())


def graphs(graph: Any) -> Iterator[Any]:
    """It, and the bodies of its loops and branches."""
    yield graph
    for node in graph.node:
        for attribute in (each for each in node.attribute if each.HasField("g")):
            yield from graphs(attribute.g)


def set_nodes(graph: Any, nodes: list[Any]) -> None:
    del graph.node[:]
    graph.node.extend(nodes)


def rename(whole: Any, names: dict[str, str]) -> None:
    for graph in graphs(whole):
        for each in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            each.name = names.get(each.name, each.name)
        for listed in (side for node in graph.node for side in (node.input, node.output)):
            listed[:] = [names.get(name, name) for name in listed]
