"""The functions of `keras.quantizers`, for those who quantize a tensor themselves."""

from typing import Any

import keras
import numpy as np

from conformance import Dim, Tensor
from conformance.cases.grid import Table, routine

from ._rounding import in_blocks, off_ties, symmetric

_MATRIX = {"x": Tensor(Dim("rows", min=2), Dim("columns", min=2), values=off_ties)}
_LEVELS = {"int4": 16, "int2": 4, "ternary": 3}
_IN_A_BYTE = {"int4": 2, "int2": 4, "ternary": 5}


def codes(x: Any, kind: str, dtype: str) -> Any:
    levels = _LEVELS[kind]
    lowest = 0 if dtype == "uint8" else -(levels // 2)
    return (np.round(x * 50) // 4 % levels + lowest).astype(dtype)


def packed(x: Any, kind: str, axis: int, dtype: str) -> Any:
    pack, unpack = (getattr(keras.quantizers, f"{way}_{kind}") for way in ("pack", "unpack"))
    args = {"axis": axis} if kind == "ternary" else {"axis": axis, "dtype": dtype}
    dense, _, length = pack(codes(x, kind, dtype), **args)
    unsigned = keras.ops.convert_to_numpy(dense).view("uint8")
    return {"bytes": unsigned, "restored": unpack(dense, length, **args)}


def _packed(x: Any, kind: str, axis: int, dtype: str) -> Any:
    """Neighbours along the axis are the digits of a byte, lowest first. Zeros fill the last."""
    levels, count, whole = _LEVELS[kind], _IN_A_BYTE[kind], codes(x, kind, dtype)
    rows = np.moveaxis(whole, axis, 0).astype(int)
    rows = np.pad(rows, [(0, -len(rows) % count), (0, 0)])
    digits = rows + 1 if kind == "ternary" else rows % levels
    dense = np.sum([digits[place::count] * levels**place for place in range(count)], axis=0)
    return {"bytes": np.moveaxis(dense, 0, axis).astype("uint8"), "restored": whole}


def by_largest(x: Any, top: int, **args: Any) -> Any:
    whole, scale = keras.quantizers.abs_max_quantize(x, value_range=(-top, top), **args)
    return keras.ops.divide(keras.ops.cast(whole, "float32"), scale)


def _by_largest(x: Any, top: int, axis: Any, epsilon: float) -> Any:
    return symmetric(x, axis, top, epsilon)


def grouped(x: Any, block_size: int, to_numpy: bool) -> Any:
    found = keras.quantizers.abs_max_quantize_grouped_with_zero_point(
        x, block_size, to_numpy=to_numpy
    )
    whole, scale, zero = (keras.ops.convert_to_numpy(each).astype("float32") for each in found)
    block = np.arange(len(x)) // block_size
    return (whole - zero[block]) * scale[block]


def ends(x: Any, span: tuple[float, float], axis: int | None) -> Any:
    """Each channel has a range of its own."""
    return np.multiply.outer(span, 1 if axis is None else 1 - 0.137 * np.arange(x.shape[axis]))


def faked(x: Any, span: tuple[float, float], axis: int | None, **args: Any) -> Any:
    low, high = ends(x, span, axis).astype("float32")
    return keras.quantizers.fake_quant_with_min_max_vars(x, low, high, axis=axis, **args)


def _faked(
    x: Any, span: tuple[float, float], axis: int | None, num_bits: int, narrow_range: bool
) -> Any:
    """The range is moved so that zero is one of its levels."""
    low, high = (end[:, None] if axis == 0 else end for end in ends(x, span, axis))
    steps = 2**num_bits - 1 - narrow_range
    step = (high - low) / steps
    zero = np.clip(np.round(-low / step), 0, steps)
    return step * np.clip(np.round(x / step), -zero, steps - zero)


def passed_through(x: Any, span: tuple[float, float], form: str) -> Any:
    """Has the values of a clip and the gradient of the quantizer, which should be the clip's."""
    low, high = ([end] if form == "list" else end for end in span)
    rounded = keras.quantizers.fake_quant_with_min_max_vars(x, low, high)
    return rounded + keras.ops.stop_gradient(keras.ops.clip(x, *span) - rounded)


CASES = Table(
    [
        routine(
            packed,
            "packing",
            _MATRIX,
            vary={"kind": [*_LEVELS], "axis": [0, 1, -1], "dtype": ["int8", "uint8"]},
            illegal=lambda kind, dtype: kind == "ternary" and dtype == "uint8",
            formula=_packed,
            about=lambda kind: [f"quantizers.pack_{kind}", f"quantizers.unpack_{kind}"],
            differentiable=False,
        ),
        routine(
            by_largest,
            "abs_max",
            _MATRIX,
            vary={"axis": [0, -1, (0, 1)], "top": [127, 7], "epsilon": [1e-7, 0.2]}
            | {"to_numpy": [False, True]},
            formula=_by_largest,
            about=["quantizers.abs_max_quantize"],
            differentiable=False,
        ),
        routine(
            grouped,
            "abs_max_in_blocks",
            _MATRIX,
            vary={"block_size": [2, 3, 128], "to_numpy": [False, True]},
            formula=lambda x, block_size: in_blocks(x, (0,), block_size),
            about=["quantizers.abs_max_quantize_grouped_with_zero_point"],
            differentiable=False,
        ),
        routine(
            faked,
            "fake_quant",
            {"x": Tensor(3, 3, values=off_ties)},
            vary={"span": [(-1.137, 0.871), (0.213, 1.471), (-1.613, -0.319)]}
            | {"axis": [None, -1, 0], "num_bits": [8, 3], "narrow_range": [False, True]},
            formula=_faked,
            about=["quantizers.fake_quant_with_min_max_vars"],
            differentiable=False,
        ),
        routine(
            passed_through,
            "fake_quant_gradient",
            {"x": Tensor(4, 5)},
            # Zero is one of the 256 levels of each range, so Keras does not move it.
            vary={"span": [(-0.5, 0.775), (0.0, 1.275)], "form": ["list", "number"]},
            formula=lambda x, span: np.clip(x, *span),
            about=["quantizers.fake_quant_with_min_max_vars"],
        ),
    ]
)
