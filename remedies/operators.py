"""Tells torch's TorchScript exporter how to write operators that it refuses."""

import contextlib
from collections.abc import Iterator
from typing import Any

from conformance import Remedy

from ._torch_onnx import RUNNERS, constant

_FIRST_OPSET = 9
_TRANSLATIONS: dict[str, Any] = {
    "aten::contiguous": lambda graph, x, layout: x,  # ONNX knows no layout in memory.
    "aten::ravel": lambda graph, x: graph.op("Reshape", x, constant(graph, [-1])),
}


@contextlib.contextmanager
def registered() -> Iterator[None]:
    import torch

    for name, translation in _TRANSLATIONS.items():
        torch.onnx.register_custom_op_symbolic(name, translation, _FIRST_OPSET)
    try:
        yield
    finally:
        for name in _TRANSLATIONS:
            torch.onnx.unregister_custom_op_symbolic(name, _FIRST_OPSET)


REMEDY = Remedy(
    "operators",
    "the exporter given translations for contiguous and ravel",
    cures=["onnx-3d-memory-format", "onnx-missing-torch-operators"],
    runners=RUNNERS,
    cases=["convolution/conv3d", "pooling/max_pooling3d"],
    during=registered,
)
