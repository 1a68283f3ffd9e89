"""Strided convolutions as ONNX's `Conv`, which works out `same` padding for each size by itself."""

from typing import Any

import numpy as np

from conformance import Remedy

from ._torch_onnx import RUNNERS, as_onnx, channels_first, constant, is_one_of, values_of

_CLASSES = (
    *("Conv1D", "Conv2D", "Conv3D", "DepthwiseConv1D", "DepthwiseConv2D"),
    *("SeparableConv1D", "SeparableConv2D"),
)


def fits(layer: Any) -> bool:
    return is_one_of(layer, *_CLASSES) and layer.padding == "same" and max(layer.strides) > 1


def _kernels(layer: Any) -> tuple[list[np.ndarray], int]:
    """Each kernel as ONNX wants it, and the groups of the first."""
    name = type(layer).__name__
    if name.startswith("Conv"):
        kernels, groups = [values_of(layer.kernel)], layer.groups
    else:
        first = values_of(layer.kernel if name.startswith("Depthwise") else layer.depthwise_kernel)
        kernels, groups = [first.reshape(*first.shape[:-2], 1, -1)], first.shape[-2]
        kernels += [values_of(layer.pointwise_kernel)] if name.startswith("Separable") else []
    return [np.moveaxis(kernel, (-1, -2), (0, 1)) for kernel in kernels], groups


def rewrite(layer: Any) -> None:
    original, activation, (kernels, groups) = layer.call, layer.activation, _kernels(layer)
    bias = [values_of(layer.bias)] if layer.use_bias else []
    window = {"strides_i": layer.strides, "auto_pad_s": "SAME_UPPER", "group_i": groups}

    def write(graph: Any, x: Any) -> Any:
        def convolve(x: Any) -> Any:
            for kernel in kernels:
                weights = [kernel, *bias] if kernel is kernels[-1] else [kernel]
                given = window if kernel is kernels[0] else {}
                constants = (constant(graph, each) for each in weights)
                x = graph.op("Conv", x, *constants, kernel_shape_i=kernel.shape[2:], **given)
            return x

        return channels_first(graph, x, layer, layer.rank, convolve)

    layer.activation = None
    layer.call = lambda inputs: (activation or (lambda y: y))(as_onnx(original, write, inputs))


REMEDY = Remedy(
    "convolutions",
    "written as ONNX's Conv, which pads for each size",
    cures=["traced-same-padding"],
    runners=RUNNERS,
    cases=[
        "convolution/conv1d[strides=2,padding=same]",
        "convolution/conv2d[strides=2,padding=same]",
        "convolution/conv3d[strides=2,padding=same]",
        "convolution/depthwise_conv2d[strides=2,padding=same]",
        "convolution/separable_conv1d[strides=2,padding=same]",
    ],
    fits=fits,
    rewrite=rewrite,
)
