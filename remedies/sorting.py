"""Sorting as ONNX's `TopK`, which is stable. Neither exporter writes the stable sort of Keras."""

from typing import Any

from conformance import Remedy

from ._frameworks import torch
from ._trace import ONNX, node, number, smaller, tensor


def _first(x: Any, count: Any, axis: int, largest: bool) -> Any:
    axis %= x.ndim
    shape = [count if place == axis else size for place, size in enumerate(x.shape)]
    inputs, like = [x, number(count).reshape(1)], [(shape, x.dtype), (shape, torch.int64)]
    return torch.return_types.sort(node("TopK", inputs, like, axis=axis, largest=int(largest)))


def _sort(original: Any, x: Any, dim: int = -1, descending: bool = False, **options: Any) -> Any:
    return _first(x, x.shape[dim], dim, descending) if x.ndim else NotImplemented


def _argsort(original: Any, x: Any, dim: int = -1, descending: bool = False, **options: Any) -> Any:
    return _first(x, x.shape[dim], dim, descending).indices if x.ndim else NotImplemented


def _top_k(original: Any, x: Any, k: Any, *args: Any, **options: Any) -> Any:
    """Keras gives all the values where there are fewer than `k`, and ONNX raises."""
    x = tensor(x)
    return tuple(_first(x, smaller(x.shape[-1], k), -1, largest=True))


REMEDY = Remedy(
    "sorting",
    "written as ONNX's TopK",
    cures=["torch-top-k-onnx"],
    runners=ONNX,
    cases=["ops/top_k", "ops/argsort"],
    replaces={"torch.sort": _sort, "torch.argsort": _argsort, "backend.math.top_k": _top_k},
)
