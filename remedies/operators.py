"""Operators that torch's ONNX exporters lack or get wrong, written with others."""

import functools
import math
from typing import Any

import numpy as np

from conformance import Remedy

from ._frameworks import ops, torch
from ._trace import ONNX, is_torchscript, node, number, tensor


def _contiguous(original: Any, x: Any, memory_format: Any = None) -> Any:
    """ONNX knows no layout in memory."""
    is_refused = is_torchscript() and memory_format is torch.channels_last_3d
    return x if is_refused else NotImplemented


def _ravel(original: Any, x: Any) -> Any:
    return x.reshape(-1) if is_torchscript() else NotImplemented


def _take(original: Any, x: Any, indices: Any, axis: int | None = None) -> Any:
    """Keras squeezes the gathered axis whatever its size, which ONNX refuses."""
    x, indices = tensor(x), tensor(indices)
    if x.ndim == 2 and axis == 0:
        return NotImplemented
    x, axis = (x.reshape(-1), 0) if axis is None else (x, axis % x.ndim)
    shape = [*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]]
    return node("Gather", [x, indices.long()], [(shape, x.dtype)], axis=axis)[0]


def _by_a_size(original: Any, x: Any, divisor: Any) -> Any:
    if not isinstance(divisor, torch.SymInt):
        return NotImplemented
    return original(x, number(divisor, x.dtype))


def _comparison(original: Any, a: Any, b: Any) -> Any:
    """dynamo leaves two dtypes as they are, and ONNX takes only one."""
    if not torch.is_tensor(b) or a.dtype == b.dtype or is_torchscript():
        return NotImplemented
    common = torch.result_type(a, b)
    return original(a.to(common), b.to(common))


def _reduction(original: Any, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    """The exporters know no `None` for all axes."""
    if dim is not None or not x.ndim:
        return NotImplemented
    return original(x.reshape(-1), 0).reshape([1] * x.ndim * keepdim)


def _truths(original: Any, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    axes = list(range(x.ndim) if dim is None else np.atleast_1d(dim).tolist())
    if not axes:
        return NotImplemented
    reduce = torch.amax if original.__name__ == "any" else torch.amin
    return reduce(x.bool().int(), axes, keepdim).bool()


def _repeat(original: Any, x: Any, repeats: Any, axis: int | None = None) -> Any:
    if isinstance(repeats, int) and axis is not None:
        return NotImplemented
    x, axis = (tensor(x).reshape(-1), 0) if axis is None else (tensor(x), axis)
    if torch.is_tensor(repeats):
        ends = repeats.long().expand(x.shape[axis]).cumsum(0)
        return ops.take(x, _places(None, ends, torch.arange(ends[-1].item()), right=True), axis)
    counts = np.ravel(repeats).tolist()
    if len(counts) == 1:
        return ops.take(x, torch.arange(x.shape[axis] * counts[0]) // counts[0], axis)
    return ops.take(x, np.repeat(np.arange(len(counts)), counts), axis)


def _places(original: Any, ordered: Any, values: Any, **options: Any) -> Any:
    is_right = options.get("right") or options.get("side") == "right"
    before = ordered <= values.unsqueeze(-1) if is_right else ordered < values.unsqueeze(-1)
    return before.long().sum(-1).to(torch.int32 if options.get("out_int32") else torch.int64)


def _searchsorted(original: Any, sorted_sequence: Any, values: Any, side: str = "left") -> Any:
    return _places(None, tensor(sorted_sequence), tensor(values), side=side, out_int32=True)


def _isin(original: Any, x: Any, among: Any, assume_unique: bool, invert: bool) -> Any:
    found = torch.any(torch.eq(x.unsqueeze(-1), among.reshape(-1)), -1)
    return ~found if invert else found


def _signbit(original: Any, x: Any) -> Any:
    return (x < 0) | (x == 0) & (1 / x < 0) if x.is_floating_point() else x < 0


def _ignoring_nan(function: str, original: Any, a: Any, b: Any) -> Any:
    both = getattr(torch, function)(a, b)
    return (
        torch.where(a.isnan(), b, torch.where(b.isnan(), a, both))
        if both.is_floating_point()
        else both
    )


def _rounded(original: Any, x: Any) -> Any:
    """ONNX rounds only floats."""
    return NotImplemented if x.is_floating_point() else x.clone()


def _nansum(original: Any, x: Any, *axes: Any, **options: Any) -> Any:
    """ONNX looks for NaN only among floats."""
    return NotImplemented if x.is_floating_point() else torch.sum(x, *axes, **options)


def _hypot(original: Any, a: Any, b: Any) -> Any:
    large, small = torch.maximum(a.abs(), b.abs()), torch.minimum(a.abs(), b.abs())
    return large * torch.sqrt(1 + (small / torch.where(large == 0, 1.0, large)) ** 2)


def _floor_divide(original: Any, a: Any, b: Any) -> Any:
    """TorchScript rounds towards zero."""
    return torch.div(a, b, rounding_mode="floor") if is_torchscript() else NotImplemented


def _quantile(original: Any, x: Any, q: Any, dim: int, interpolation: str) -> Any:
    """Keras has moved the axes to the end. A NaN counts as the largest, or not at all."""
    is_nan = x.isnan()
    ordered = torch.sort(torch.where(is_nan, math.inf, x), -1).values
    count = (~is_nan).long().sum(-1, keepdim=True)
    rank = q.reshape(-1) * (count - 1).clamp(min=0).to(x.dtype)
    low, high, near = (
        ordered.gather(-1, r.long()) for r in (rank.floor(), rank.ceil(), rank.round())
    )
    share = {"linear": rank - rank.floor(), "midpoint": 0.5}.get(interpolation, 0)
    y = {"higher": high, "nearest": near}.get(interpolation, low + share * (high - low))
    is_lost = count == 0 if original.__name__ == "nanquantile" else count < number(x.shape[-1])
    y = torch.where(is_lost, math.nan, y)
    return y.movedim(y.ndim - 1, 0) if q.ndim else y[..., 0]


_COMPARISONS = ("eq", "not_equal", "greater", "greater_equal", "less", "less_equal")
REMEDY = Remedy(
    "operators",
    "written with operators that the exporter gets right",
    cures=[
        *("onnx-3d-memory-format", "onnx-missing-torch-operators", "onnx-ops-no-axis"),
        *("onnx-any-sums", "onnx-rounds-towards-zero", "onnx-searchsorted-traced-flag"),
        *("dynamo-nonzero-squeeze", "dynamo-compares-mixed-types", "dynamo-clahe-remainder"),
        *("dynamo-mean-of-constant", "dynamo-repeat-range"),
    ],
    runners=ONNX[::-1],
    cases=["convolution/conv3d", "pooling/max_pooling3d", "ops/take", "ops/ceil[input=int32]"],
    replaces={
        "torch.Tensor.contiguous": _contiguous,
        "torch.Tensor.ravel": _ravel,
        "torch.ravel": _ravel,
        "backend.numpy.take": _take,
        "backend.numpy.repeat": _repeat,
        "backend.numpy.searchsorted": _searchsorted,
        "torch.Tensor.__mod__": _by_a_size,
        "torch.remainder": _by_a_size,
        **{f"torch.{name}": _comparison for name in _COMPARISONS},
        **{f"torch.{name}": _reduction for name in ("mean", "amax", "amin")},
        **dict.fromkeys(("torch.all", "torch.any", "torch.Tensor.all"), _truths),
        **dict.fromkeys(("torch.quantile", "torch.nanquantile"), _quantile),
        **dict.fromkeys(("torch.ceil", "torch.trunc"), _rounded),
        "torch.nansum": _nansum,
        "torch.isin": _isin,
        "torch.signbit": _signbit,
        "torch.copysign": lambda original, a, b: torch.where(torch.signbit(b), -a.abs(), a.abs()),
        "torch.fmax": functools.partial(_ignoring_nan, "maximum"),
        "torch.fmin": functools.partial(_ignoring_nan, "minimum"),
        "torch.hypot": _hypot,
        "torch.floor_divide": _floor_divide,
    },
)
