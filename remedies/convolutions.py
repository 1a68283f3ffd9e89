"""Strided convolutions whose `same` padding follows the size. A plain trace freezes it."""

from typing import Any

from conformance import Remedy

from ._frameworks import functional
from ._same_padding import channels_first, has_gaps, output_sizes, padded, per_axis
from ._trace import ALL, node, tensor, writes_onnx


def _conv(
    original: Any,
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Any:
    steps, rates = per_axis(inputs, strides), per_axis(inputs, dilation_rate)
    if padding != "same" or max(steps) == 1:
        return NotImplemented

    def convolve(x: Any) -> Any:
        *sides, channels, filters = map(int, kernel.shape)
        weights = tensor(kernel).permute(x.ndim - 1, x.ndim - 2, *range(len(sides)))
        groups = int(x.shape[1]) // channels
        window = [(side - 1) * rate + 1 for side, rate in zip(sides, rates, strict=True)]
        if writes_onnx() and max(rates) == 1 and not has_gaps(window, steps):
            shape = [x.shape[0], filters, *output_sizes(x, steps)]
            given = {"kernel_shape": sides, "strides": steps, "auto_pad": "SAME_UPPER"}
            return node("Conv", [x, weights], [(shape, x.dtype)], group=groups, **given)[0]
        function = getattr(functional, f"conv{len(sides)}d")
        return function(padded(x, window, steps), weights, None, steps, 0, rates, groups)

    return channels_first(inputs, data_format, convolve)


REMEDY = Remedy(
    "convolutions",
    "`same` padding worked out for each size",
    cures=["traced-same-padding"],
    runners=ALL,
    cases=[
        "convolution/conv2d[strides=2,padding=same]",
        "convolution/separable_conv1d[strides=2,padding=same]",
    ],
    replaces={"backend.nn.conv": _conv},
)
