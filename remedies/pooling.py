"""Pooling as ONNX's `MaxPool` and `AveragePool`, which work out `same` padding for each size."""

from typing import Any

import numpy as np

from conformance import Remedy

from ._torch_onnx import RUNNERS, as_onnx, channels_first, constant, is_one_of

_CLASSES = [f"{kind}Pooling{rank}D" for kind in ("Max", "Average") for rank in (1, 2, 3)]


def fits(layer: Any) -> bool:
    return is_one_of(layer, *_CLASSES) and layer.padding == "same"


def _pool(graph: Any, x: Any, layer: Any) -> Any:
    operator = "MaxPool" if layer.pool_mode == "max" else "AveragePool"
    window = np.array(layer.pool_size)
    strides = np.broadcast_to(layer.strides, window.shape)
    if (strides <= window).all():
        given = {"strides_i": strides.tolist(), "auto_pad_s": "SAME_UPPER"}
        return graph.op(operator, x, kernel_shape_i=layer.pool_size, **given)
    # With gaps between the windows, ONNX Runtime's padding can come out negative. So every window
    # is pooled, and those that Keras would take are picked.
    every = graph.op(operator, x, kernel_shape_i=layer.pool_size, pads_i=(window - 1).tolist() * 2)
    axes, steps = constant(graph, 2 + np.arange(len(window))), constant(graph, strides)
    sizes = graph.op("Gather", graph.op("Shape", x), axes)
    short = graph.op("Mod", graph.op("Neg", sizes), steps)
    total = graph.op("Add", short, constant(graph, window - strides))
    before = graph.op("Div", graph.op("Max", total, constant(graph, [0])), constant(graph, [2]))
    starts = graph.op("Sub", constant(graph, window - 1), before)
    return graph.op("Slice", every, starts, graph.op("Add", starts, sizes), axes, steps)


def rewrite(layer: Any) -> None:
    original, rank = layer.call, len(layer.pool_size)

    def write(graph: Any, x: Any) -> Any:
        return channels_first(graph, x, layer, rank, lambda x: _pool(graph, x, layer))

    layer.call = lambda inputs: as_onnx(original, write, inputs)


REMEDY = Remedy(
    "pooling",
    "written as ONNX's own pooling, which pads for each size",
    cures=["traced-same-padding"],
    runners=RUNNERS,
    cases=[
        "pooling/max_pooling2d[pool_size=3,padding=same]",
        "pooling/average_pooling1d[pool_size=3,padding=same]",
        "pooling/average_pooling3d[pool_size=3,padding=same]",
    ],
    fits=fits,
    rewrite=rewrite,
)
