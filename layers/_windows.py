"""Sliding windows over channels-last arrays: the ground of convolution and pooling."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from conformance import Dim, Tensor

Reduce = Callable[..., np.ndarray]
AXIS_NAMES = {1: ["steps"], 2: ["height", "width"], 3: ["depth", "height", "width"]}


def per_axis(value: int | Sequence[int], rank: int) -> tuple[int, ...]:
    return (value,) * rank if isinstance(value, int) else tuple(value)


def uneven(rank: int, *sizes: int) -> Any:
    """The tuple form of an argument, with another size on each axis."""
    return sizes[:rank]


def image(rank: int, channels: int, smallest: int | Sequence[int] = 1) -> Tensor:
    minimums = zip(AXIS_NAMES[rank], per_axis(smallest, rank), strict=True)
    return Tensor("batch", *(Dim(name, min=least) for name, least in minimums), channels)


def span(kernel: Sequence[int], dilation: Sequence[int]) -> list[int]:
    return [(size - 1) * rate + 1 for size, rate in zip(kernel, dilation, strict=True)]


def taps(
    x: np.ndarray,
    kernel: Sequence[int],
    strides: int | Sequence[int],
    padding: str,
    dilation: int | Sequence[int] = 1,
    fill: float = 0.0,
) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """For each position in the kernel, the input elements that it meets, in the output's shape."""
    rank = len(kernel)
    steps, rates = per_axis(strides, rank), per_axis(dilation, rank)
    pads, counts = [], []
    for size, width, step in zip(x.shape[1:-1], span(kernel, rates), steps, strict=True):
        count = (size - width) // step + 1 if padding == "valid" else -(-size // step)
        missing = max((count - 1) * step + width - size, 0)
        # `same` puts the odd element at the end; `causal` puts the whole window before.
        pads.append(
            (width - 1, 0) if padding == "causal" else (missing // 2, missing - missing // 2)
        )
        counts.append(count)
    padded = np.pad(x, [(0, 0), *pads, (0, 0)], constant_values=fill)
    for position in itertools.product(*map(range, kernel)):
        axes = zip(position, rates, steps, counts, strict=True)
        cuts = [slice(p * rate, p * rate + (n - 1) * step + 1, step) for p, rate, step, n in axes]
        yield position, padded[:, *cuts]


def convolve(
    x: np.ndarray,
    kernel: np.ndarray,
    strides: int | Sequence[int] = 1,
    padding: str = "valid",
    dilation: int | Sequence[int] = 1,
) -> np.ndarray:
    """The kernel is (*window, channels in a group, filters); its shape gives the groups."""
    groups = x.shape[-1] // kernel.shape[-2]
    blocks = np.zeros((*kernel.shape[:-2], x.shape[-1], kernel.shape[-1]))
    inputs, filters = kernel.shape[-2], kernel.shape[-1] // groups
    for group in range(groups):
        own = slice(group * filters, (group + 1) * filters)
        blocks[..., group * inputs : (group + 1) * inputs, own] = kernel[..., own]
    met = taps(x, kernel.shape[:-2], strides, padding, dilation)
    return np.sum([elements @ blocks[position] for position, elements in met], axis=0)


def transpose_convolve(
    x: np.ndarray,
    kernel: np.ndarray,
    strides: Any,
    padding: str,
    dilation_rate: Any,
    output_padding: Any,
) -> np.ndarray:
    """Each input element adds a copy of the kernel to the output; padding then trims the rim."""
    rank = x.ndim - 2
    steps, rates = per_axis(strides, rank), per_axis(dilation_rate, rank)
    widths, extra = span(kernel.shape[:-2], rates), output_padding
    starts, lengths = [], []
    for axis, (size, width, step) in enumerate(zip(x.shape[1:-1], widths, steps, strict=True)):
        whole, same = (size - 1) * step + width, padding == "same"
        if extra is None:
            lengths.append(size * step if same else size * step + max(width - step, 0))
            starts.append(max(width - step, 0) // 2 if same else 0)
        else:
            lengths.append(whole - 2 * (width // 2) * same + per_axis(extra, rank)[axis])
            starts.append(max(whole - lengths[-1], 0) // 2 if same else 0)
    room = [
        n * step + 2 * width for n, step, width in zip(x.shape[1:-1], steps, widths, strict=True)
    ]
    total = np.zeros((len(x), *room, kernel.shape[-2]))
    for position in itertools.product(*map(range, kernel.shape[:-2])):
        axes = zip(position, rates, steps, x.shape[1:-1], strict=True)
        cuts = [slice(p * rate, p * rate + n * step, step) for p, rate, step, n in axes]
        total[:, *cuts] += x @ kernel[position].T
    return total[:, *(slice(start, start + n) for start, n in zip(starts, lengths, strict=True))]


def pool(x: np.ndarray, reduce: Reduce, pool_size: Any, strides: Any, padding: str) -> np.ndarray:
    """Padding is NaN, so that it takes no part, in a mean either."""
    met = taps(x, per_axis(pool_size, x.ndim - 2), strides or pool_size, padding, fill=np.nan)
    return reduce([elements for _, elements in met], axis=0)


def pool_adaptively(x: np.ndarray, reduce: Reduce, output_size: Any) -> np.ndarray:
    for axis, count in enumerate(per_axis(output_size, x.ndim - 2), start=1):
        size = x.shape[axis]
        bins = [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        x = np.stack([reduce(x.take(each, axis), axis=axis) for each in bins], axis)
    return x
