"""Keras's int8 and int4 layers in arithmetic that every format has, with the same rounding."""

from typing import Any

from conformance import Remedy

from ._frameworks import keras, ops
from ._trace import ONNX, TENSORFLOW, tensor


def _unpack_int4(
    original: Any, packed: Any, orig_len: int, axis: int = 0, dtype: str = "int8"
) -> Any:
    """Formats lack the operators on bits, or get them wrong for 8 of them."""
    codes = ops.moveaxis(ops.cast(packed, "float32"), axis, -1)
    codes = ops.where(codes < 0, codes + 256, codes)
    halves = ops.stack([codes - 16 * (high := ops.floor(codes / 16)), high], axis=-1)
    if dtype == "int8":
        halves = ops.where(halves > 7, halves - 16, halves)
    joined = ops.reshape(halves, (*ops.shape(codes)[:-1], 2 * codes.shape[-1]))
    return ops.cast(ops.moveaxis(joined[..., :orig_len], -1, axis), dtype)


def _in_floats(original: Any, *args: Any, **options: Any) -> Any:
    """A product of int8 tensors. Its sums are exact up to 2^24, and rounded as floats beyond."""
    operands = [each for each in args if not isinstance(each, str)]
    if any(keras.backend.standardize_dtype(tensor(each).dtype) != "int8" for each in operands):
        return NotImplemented
    floats = (each if isinstance(each, str) else ops.cast(each, "float32") for each in args)
    return ops.cast(original(*floats, **options), "int32")


REMEDY = Remedy(
    "quantized",
    "its integers multiplied and unpacked as floats",
    cures=["litert-int8-product"],
    runners=[*TENSORFLOW, *ONNX],
    cases=["quantization/int8_model"],
    replaces={
        "keras.quantizers.unpack_int4": _unpack_int4,
        "backend.numpy.matmul": _in_floats,
        "backend.numpy.einsum": _in_floats,
    },
)
