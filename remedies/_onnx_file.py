"""Edits an ONNX file in place."""

import contextlib
import pathlib
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def editing(file: pathlib.Path) -> Iterator[Any]:
    """Yields the model. The file then holds its weights itself, so that it can be renamed."""
    import onnx

    model = onnx.load(file)
    yield model
    onnx.save(model, file)
    file.with_name(f"{file.name}.data").unlink(missing_ok=True)


def graphs(graph: Any) -> Iterator[Any]:
    """It, and the bodies of its loops and branches."""
    yield graph
    for node in graph.node:
        for attribute in (each for each in node.attribute if each.HasField("g")):
            yield from graphs(attribute.g)
