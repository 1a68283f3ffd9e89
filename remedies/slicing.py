"""Splits, rolls and slices at places that `torch.export` would freeze, or cannot read."""

import itertools
from typing import Any

import numpy as np

from conformance import Remedy

from ._frameworks import functional, keras, torch
from ._trace import SYMBOLIC, is_free, smaller, tensor


def _part(x: Any, axis: int, start: Any, length: Any) -> Any:
    """Unlike a slice, its length is as it is given, and needs no comparison with the size."""
    return x.index_select(axis % x.ndim, torch.arange(length) + start)


def _split(original: Any, x: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if isinstance(indices_or_sections, int) or torch.is_tensor(indices_or_sections):
        return NotImplemented
    x, edges = tensor(x), [None, *np.array(indices_or_sections, object).tolist(), None]
    return [x[(slice(None),) * (axis % x.ndim) + (slice(*p),)] for p in itertools.pairwise(edges)]


def _along(axis: int) -> Any:
    def split(original: Any, x: Any, indices_or_sections: Any) -> Any:
        return keras.ops.split(x, indices_or_sections, min(axis, tensor(x).ndim - 1))

    return split


def _array_split(original: Any, x: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    x, count = tensor(x), indices_or_sections
    if not (isinstance(count, int) and is_free(size := x.shape[axis])):
        return _split(None, x, count, axis)
    starts = [n * (size // count) + smaller(size % count, n) for n in range(count)]
    return [_part(x, axis, at, (size + count - 1 - n) // count) for n, at in enumerate(starts)]


def _roll(original: Any, x: Any, shifts: Any, dims: Any = None) -> Any:
    if dims is None:
        return _roll(original, x.reshape(-1), [shifts], [0]).reshape(x.shape)
    for shift, axis in zip(shifts, dims, strict=True):
        size = tensor(x.shape[axis], "int64")
        x = x.index_select(axis % x.ndim, (torch.arange(x.shape[axis]) - shift) % size)
    return x


def _slice(original: Any, inputs: Any, start_indices: Any, shape: Any) -> Any:
    x, starts = tensor(inputs), list(start_indices)
    if not is_free(*starts, *shape):
        return NotImplemented
    for axis, (start, length) in enumerate(zip(starts, shape, strict=True)):
        x = _part(x, axis, start, length.item() if torch.is_tensor(length) else length)
    return x


def _max_pool1d(original: Any, x: Any, kernel_size: Any, stride: Any, padding: Any = 0) -> Any:
    if not is_free(*x.shape):
        return NotImplemented
    given = ([1, *kernel_size], [1, *stride], [0, *np.ravel(padding).tolist()])
    return functional.max_pool2d(x.unsqueeze(2), *given)[:, :, 0]


def _kron(original: Any, a: Any, b: Any) -> Any:
    rank = max(a.ndim, b.ndim)
    first, second = ([1] * (rank - x.ndim) + list(x.shape) for x in (a, b))
    a = a.reshape([n for size in first for n in (size, 1)])
    b = b.reshape([n for size in second for n in (1, size)])
    return (a * b).reshape([m * n for m, n in zip(first, second, strict=True)])


REMEDY = Remedy(
    "slicing",
    "its places worked out for each size",
    cures=[
        *("traced-split-last-part", "torch-roll-by-size", "export-ops-read-tensors"),
        *("export-ops-freeze-sizes", "export-guards-max-pool1d"),
    ],
    runners=SYMBOLIC,
    cases=["ops/kron"],
    replaces={
        "backend.numpy.split": _split,
        "backend.numpy.vsplit": _along(0),
        "backend.numpy.hsplit": _along(1),
        "backend.numpy.dsplit": _along(2),
        "backend.numpy.array_split": _array_split,
        "backend.core.slice": _slice,
        "torch.roll": _roll,
        "torch.kron": _kron,
        "torch.nn.functional.max_pool1d": _max_pool1d,
    },
)
