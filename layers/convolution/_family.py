"""What the convolutions share, whatever their rank."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Tensor, case

from .._activations import ACTIVATIONS
from .._windows import convolve, image, per_axis, span, transpose_convolve, uneven

CHANNELS = 4
WINDOW = ("kernel_size", "strides", "padding")


def _grid(
    rank: int, formula: Callable[..., np.ndarray], vary: dict[str, list[Any]], **options: Any
) -> Any:
    def x(kernel_size: Any, dilation_rate: Any, padding: str) -> Tensor:
        window = span(per_axis(kernel_size, rank), per_axis(dilation_rate, rank))
        return image(rank, CHANNELS, window if padding == "valid" else 1)

    def finish(
        x: np.ndarray, weights: list[np.ndarray], use_bias: bool, activation: Any, **args: Any
    ) -> np.ndarray:
        bias = weights[-1] if use_bias else 0
        return ACTIVATIONS[activation](formula(x, weights, **args) + bias)

    common: dict[str, list[Any]] = {
        "kernel_size": [3, 2, 1, uneven(rank, 4, 1, 2)],
        "strides": [1, 2, uneven(rank, 3, 1, 2)],
        "padding": ["valid", "same"],
        "dilation_rate": [1, 2, uneven(rank, 3, 1, 2)],
        "use_bias": [True, False],
        "activation": [None, "relu"],
    }
    defaults = {"x": x, "illegal": _strided_and_dilated, "together": [WINDOW]}
    return case(
        vary=common | vary,
        spatial=rank,
        formula=finish,
        **defaults | options,
    )


def _strided_and_dilated(strides: Any, dilation_rate: Any) -> bool:
    return bool(np.max(strides) > 1 and np.max(dilation_rate) > 1)


def _plain(x: np.ndarray, weights: list[np.ndarray], **args: Any) -> np.ndarray:
    return convolve(x, weights[0], args["strides"], args["padding"], args["dilation_rate"])


def _depthwise(x: np.ndarray, weights: list[np.ndarray], **args: Any) -> np.ndarray:
    # One group for each channel.
    return _plain(x, [weights[0].reshape(*weights[0].shape[:-2], 1, -1)], **args)


def _separable(x: np.ndarray, weights: list[np.ndarray], **args: Any) -> np.ndarray:
    return convolve(_depthwise(x, weights, **args), weights[1])


def _transposed(x: np.ndarray, weights: list[np.ndarray], **args: Any) -> np.ndarray:
    names = ("strides", "padding", "dilation_rate", "output_padding")
    return transpose_convolve(x, weights[0], *(args[name] for name in names))


def convolution(rank: int, **options: Any) -> Any:
    paddings = ["valid", "same", "causal"] if rank == 1 else ["valid", "same"]
    return _grid(
        rank, _plain, {"padding": paddings, "groups": [1, 2], "filters": [6, 2]}, **options
    )


def depthwise(rank: int) -> Any:
    return _grid(rank, _depthwise, {"depth_multiplier": [1, 2]})


def separable(rank: int) -> Any:
    return _grid(rank, _separable, {"depth_multiplier": [1, 2], "filters": [6, 1]})


def transposed(rank: int) -> Any:
    def illegal(strides: Any, dilation_rate: Any, output_padding: Any) -> bool:
        too_much = output_padding is not None and np.any(np.greater_equal(output_padding, strides))
        return _strided_and_dilated(strides, dilation_rate) or bool(too_much)

    def x(padding: str, output_padding: Any) -> Tensor:
        # An even kernel then trims a single element down to nothing.
        return image(rank, CHANNELS, 2 if padding == "same" and output_padding is not None else 1)

    vary = {"output_padding": [None, 0, 1, uneven(rank, 2, 0, 1)], "filters": [6, 1]}
    return _grid(
        rank, _transposed, vary, x=x, illegal=illegal, together=[(*WINDOW, "output_padding")]
    )
