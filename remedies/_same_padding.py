"""`same` padding that follows a free size, which convolutions and pooling share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._frameworks import functional, keras
from ._trace import is_free, larger, tensor


def per_axis(x: Any, given: Any) -> list[int]:
    return list(map(int, np.broadcast_to(given, x.ndim - 2)))


def channels_first(x: Any, data_format: str | None, compute: Callable[[Any], Any]) -> Any:
    """Applies `compute` in torch's layout, unless every spatial size is fixed."""
    x, is_last = tensor(x), (data_format or keras.config.image_data_format()) == "channels_last"
    if not is_free(*(x.shape[1:-1] if is_last else x.shape[2:])):
        return NotImplemented
    if not is_last:
        return compute(x)
    y = compute(x.permute(0, x.ndim - 1, *range(1, x.ndim - 1)))
    return y.permute(0, *range(2, x.ndim), 1)


def output_sizes(x: Any, strides: Sequence[int]) -> list[Any]:
    return [(size - 1) // step + 1 for size, step in zip(x.shape[2:], strides, strict=True)]


def has_gaps(window: Sequence[int], strides: Sequence[int]) -> bool:
    """ONNX Runtime's own padding then comes out negative, and moves the windows."""
    return any(step > length for length, step in zip(window, strides, strict=True))


def padded(x: Any, window: Sequence[int], strides: Sequence[int], value: float = 0) -> Any:
    """Each padded size is written so that torch can tell the size of the output from it."""
    amounts: list[Any] = []
    for size, length, step in zip(x.shape[2:], window, strides, strict=True):
        total = length - 1 - (size - 1) % step
        before = (larger(total, 0) if step > length else total) // 2
        amounts[:0] = [before, (size - 1) // step * step + length - size - before]
    return functional.pad(x, amounts, value=value)
