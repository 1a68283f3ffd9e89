"""Pooling whose windows follow the size: with `same` padding, or adaptive."""

import functools
from typing import Any

from conformance import Remedy

from ._frameworks import functional, torch
from ._same_padding import channels_first, has_gaps, output_sizes, padded, per_axis
from ._trace import ALL, node, number, writes_onnx


def _same(
    kind: str,
    original: Any,
    inputs: Any,
    pool_size: Any,
    strides: Any = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Any:
    window, steps = per_axis(inputs, pool_size), per_axis(inputs, strides or pool_size)

    def pool(x: Any) -> Any:
        if writes_onnx() and not has_gaps(window, steps):
            like = [([*x.shape[:2], *output_sizes(x, steps)], x.dtype)]
            given = {"kernel_shape": window, "strides": steps, "auto_pad": "SAME_UPPER"}
            return node("MaxPool" if kind == "max" else "AveragePool", [x], like, **given)[0]
        function = getattr(functional, f"{kind}_pool{len(window)}d")
        if kind == "max":
            return function(padded(x, window, steps, torch.finfo(x.dtype).min), window, steps)
        shares = function(padded(torch.ones_like(x[:, :1]), window, steps), window, steps)
        return function(padded(x, window, steps), window, steps) / shares

    return channels_first(inputs, data_format, pool) if padding == "same" else NotImplemented


def _adaptive(
    kind: str, original: Any, inputs: Any, output_size: Any, data_format: str | None = None
) -> Any:
    """One axis at a time. Each window is gathered at the length of the longest, and masked."""

    def pool(x: Any) -> Any:
        for axis, count in enumerate(per_axis(x, output_size), 2):
            size, places = number(x.shape[axis]), torch.arange(count).unsqueeze(1)
            starts, ends = places * size // count, ((places + 1) * size + count - 1) // count
            taken = starts + torch.arange(x.shape[axis] // count + 2)
            windows = x.transpose(axis, x.ndim - 1)[..., torch.minimum(taken, ends - 1)]
            if kind == "max":
                x = windows.amax(x.ndim)
            else:
                x = torch.where(taken < ends, windows, 0.0).sum(x.ndim) / (ends - starts)[:, 0]
            x = x.transpose(axis, x.ndim - 1)
        return x

    return channels_first(inputs, data_format, pool)


REMEDY = Remedy(
    "pooling",
    "its windows worked out for each size",
    cures=[
        "traced-same-padding",
        "onnx-adaptive-pooling-dynamic",
        "dynamo-adaptive-average-frozen",
    ],
    runners=ALL,
    cases=[
        "pooling/max_pooling2d[pool_size=3,strides=2,padding=same]",
        "pooling/adaptive_average_pooling1d",
    ],
    replaces={
        "backend.nn.max_pool": functools.partial(_same, "max"),
        "backend.nn.average_pool": functools.partial(_same, "avg"),
        "backend.nn.adaptive_max_pool": functools.partial(_adaptive, "max"),
        "backend.nn.adaptive_average_pool": functools.partial(_adaptive, "avg"),
    },
)
