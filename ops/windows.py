"""Convolution, pooling and patches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Dim, Tensor
from conformance.layers._windows import (
    convolve,
    image,
    per_axis,
    pool,
    pool_adaptively,
    taps,
    transpose_convolve,
)
from conformance.layers.image._resampling import centre

from ._inputs import signed
from ._layouts import LAYOUTS, in_layout, laid_out
from ._table import SIZES, Function, op, table

RANKS = {"rank": [2, 1, 3]}
PADDING = {"padding": ["valid", "same"]}
SLIDING = {"strides": [1, 2], **PADDING, "dilation_rate": [1, 2], **LAYOUTS}
POOLING = RANKS | {"pool_size": [2, 3], "strides": [None, 1, 2]} | PADDING | LAYOUTS
BLOCKS = {"block_size": [2, 3]} | LAYOUTS
FOLDING = {
    "kernel_size": [2, (3, 2)],
    "dilation": [1, 2],
    "padding": [0, (1, 2)],
    "stride": [1, (2, 3)],
}
WINDOW = (3, 2, 2)


def _images(*kernels: tuple[int, int], least: int = 5) -> Callable[..., list[Tensor]]:
    def tensors(rank: int, data_format: str) -> list[Tensor]:
        windows = [WINDOW[:rank], (1,) * rank]
        drawn = [signed.tensor(*w, *k) for w, k in zip(windows, kernels, strict=False)]
        return [laid_out(image(rank, 4, least), data_format), *drawn]

    return tensors


def _strided_and_dilated(strides: Any, dilation_rate: int) -> bool:
    return strides != 1 and dilation_rate > 1


def _plain(x: np.ndarray, kernel: np.ndarray, dilation_rate: int, **args: Any) -> np.ndarray:
    return convolve(x, kernel, dilation=dilation_rate, **args)


def _depthwise(x: np.ndarray, kernel: np.ndarray, *pointwise: np.ndarray, **args: Any) -> Any:
    y = _plain(x, kernel.reshape(*kernel.shape[:-2], 1, -1), **args)
    return convolve(y, pointwise[0]) if pointwise else y


def _patches(x: np.ndarray, size: Any, strides: Any, padding: str, dilation_rate: int = 1) -> Any:
    met = taps(x, per_axis(size, x.ndim - 2), strides or size, padding, dilation_rate)
    return np.concatenate([elements for _, elements in met], axis=-1)


def _patch_grid(
    size: Any, strides: Any, output_size: Any, padding: str, data_format: str
) -> Tensor:
    if output_size is None:
        return laid_out(image(2, 12), data_format)
    grid = _patches(np.zeros((1, *output_size, 1)), size, strides, padding).shape[1:3]
    return laid_out(Tensor("batch", *grid, 12), data_format)


def _not_the_covered_size(size: Any, strides: Any, output_size: Any, padding: str) -> bool:
    if output_size is None:
        return padding == "same"
    return padding == "valid" and bool((np.subtract(output_size, size) % (strides or size)).any())


def _reconstructed(x: np.ndarray, size: Any, strides: Any, reduction: str, **args: Any) -> Any:
    size = per_axis(size, 2)
    count = size[0] * size[1]
    spread = np.eye(x.shape[-1]).reshape(*size, -1, x.shape[-1])
    total, cover = (
        transpose_convolve(each, spread, strides or size, "valid", 1, 0) for each in (x, x * 0 + 1)
    )
    whole = total / np.clip(cover, 1, count) if reduction == "mean" else total
    return centre(whole, args["output_size"]) if args["padding"] == "same" else whole


def _to_space(x: np.ndarray, block_size: int) -> np.ndarray:
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height, width, block_size, block_size, -1).swapaxes(2, 3)
    return blocks.reshape(batch, height * block_size, width * block_size, -1)


def _blocks(twin: Function) -> Function:
    """Keras does not document the order of the channels when they come first."""
    return lambda x, block_size, data_format: (
        twin(x, block_size) if data_format == "channels_last" else None
    )


def _unfolded(x: np.ndarray, kernel_size: Any, dilation: int, padding: Any, stride: Any) -> Any:
    x = np.pad(np.moveaxis(x, 1, -1), [(0, 0), *((p, p) for p in per_axis(padding, 2)), (0, 0)])
    met = np.stack([e for _, e in taps(x, per_axis(kernel_size, 2), stride, "valid", dilation)])
    return met.transpose(1, 4, 0, 2, 3).reshape(len(x), -1, met.shape[2] * met.shape[3])


def _sources(output_size: tuple[int, int], **args: Any) -> np.ndarray:
    """For each element of the unfolded form, its pixel's number from 1; 0 is padding."""
    numbers = np.arange(1, 2 * np.prod(output_size) + 1).reshape(1, 2, *output_size)
    return np.asarray(_unfolded(numbers, **args)[0])


def _folded(x: np.ndarray, output_size: tuple[int, int], **args: Any) -> np.ndarray:
    sources, count = _sources(output_size, **args).ravel(), 2 * np.prod(output_size) + 1
    sums = [np.bincount(sources, row.ravel(), count)[1:] for row in x]
    return np.reshape(sums, (len(x), 2, *output_size))


def _multiples(block_size: int, data_format: str) -> Tensor:
    sides = (Dim(name, multiple=block_size) for name in ("height", "width"))
    return laid_out(Tensor("batch", *sides, 4), data_format)


def convolving(name: str, x: Any, vary: dict[str, Any], twin: Function) -> Any:
    return op(name, x, vary, in_layout(twin), illegal=_strided_and_dilated)


OPS = table(
    convolving("conv", _images((4, 3)), RANKS | SLIDING, _plain),
    convolving("depthwise_conv", _images((4, 2)), {"rank": [2, 1]} | SLIDING, _depthwise),
    convolving("separable_conv", _images((4, 2), (8, 3)), {"rank": [2, 1]} | SLIDING, _depthwise),
    op(
        "conv_transpose",
        _images((3, 4), least=2),
        RANKS | SLIDING | {"output_padding": [None, 1]},
        in_layout(transpose_convolve),
        illegal=lambda strides, dilation_rate, output_padding: (
            dilation_rate > 1 if strides > 1 else output_padding
        ),
    ),
    op("max_pool", _images(least=3), POOLING, in_layout(lambda x, **a: pool(x, np.nanmax, **a))),
    op(
        "average_pool",
        _images(least=3),
        POOLING,
        in_layout(lambda x, **a: pool(x, np.nanmean, **a)),
    ),
    *(
        op(
            f"adaptive_{name}_pool",
            _images(least=3),
            RANKS | {"output_size": [2, 3]} | LAYOUTS,
            in_layout(lambda x, output_size, f=reduce: pool_adaptively(x, f, output_size)),
        )
        for name, reduce in (("max", np.max), ("average", np.mean))
    ),
    convolving(
        "extract_patches",
        lambda data_format: laid_out(image(2, 4, 5), data_format),
        {"size": [2, (3, 2)]} | SLIDING | {"strides": [None, 1, (2, 3)]},
        _patches,
    ),
    convolving(
        "extract_patches_3d",
        lambda data_format: laid_out(image(3, 2, 3), data_format),
        {"size": [2, (1, 2, 2)]} | SLIDING | {"strides": [None, 1]},
        _patches,
    ),
    op(
        "reconstruct_patches",
        _patch_grid,
        {"size": [(3, 2), 2], "strides": [None, 1, (2, 3)], "reduction": ["mean", "sum"]}
        | LAYOUTS
        | {"output_size": [None, (9, 8), (7, 5)]}
        | PADDING,
        in_layout(_reconstructed),
        illegal=_not_the_covered_size,
    ),
    op(
        "depth_to_space",
        lambda data_format: laid_out(image(2, 36), data_format),
        BLOCKS,
        _blocks(_to_space),
    ),
    op("space_to_depth", _multiples, BLOCKS, _blocks(lambda x, n: _patches(x, n, n, "valid"))),
    op(
        "unfold",
        signed("batch", 2, Dim("height", 5), Dim("width", 3)),
        FOLDING,
        _unfolded,
        fixed=True,
    ),
    op(
        "fold",
        lambda **args: signed.tensor("batch", *_sources(**args).shape),
        {"output_size": [(6, 5), (7, 7)]} | FOLDING,
        _folded,
    ),
    hard=SIZES,
)
