"""Fourier transforms as products with a matrix, since formats lack complex numbers."""

import math
from typing import Any

import numpy as np

from conformance import Remedy

from ._frameworks import keras, ops, torch
from ._images import arguments
from ._trace import DYNAMO, TENSORFLOW, is_free, like, node, tensor

Pair = tuple[Any, Any]  # The real part and the imaginary one.


def _basis(rows: Any, columns: Any, length: Any) -> Pair:
    """Each angle is reduced in integers first, which keeps float32 exact enough."""
    if not is_free(rows, columns, length):
        angles = np.outer(range(rows), range(columns)) * (2 * np.pi / length)
        return tensor(np.cos(angles).astype("float32")), tensor(np.sin(angles).astype("float32"))
    turns = ops.arange(rows, dtype="int32")[:, None] * ops.arange(columns, dtype="int32")
    angles = ops.cast(ops.mod(turns, length), "float32") * (
        2 * math.pi / ops.cast(length, "float32")
    )
    return ops.cos(angles), ops.sin(angles)


def _transform(real: Any, imaginary: Any) -> Pair:
    length = ops.shape(real)[-1]
    if is_free(length) and keras.backend.backend() == "torch":
        # A matrix may be too large. With one axis before it, OpenVINO too transforms the right one.
        pairs = torch.stack([real, imaginary], -1).reshape(-1, length, 2)
        found = node("DFT", [pairs], [like(pairs)])[0].reshape(*real.shape, 2)
        return found[..., 0], found[..., 1]
    cos, sin = _basis(length, length, length)
    return (
        ops.matmul(real, cos) + ops.matmul(imaginary, sin),
        ops.matmul(imaginary, cos) - ops.matmul(real, sin),
    )


def _fft(original: Any, x: Pair) -> Pair:
    return _transform(*map(tensor, x))


def _fft2(original: Any, x: Pair) -> Pair:
    for _ in range(2):
        real, imaginary = (ops.swapaxes(part, -1, -2) for part in _fft(original, x))
        x = real, imaginary
    return x


def _ifft2(original: Any, x: Pair) -> Pair:
    real, imaginary = _fft2(original, (x[0], -x[1]))
    count = ops.cast(ops.shape(real)[-1] * ops.shape(real)[-2], "float32")
    return real / count, -imaginary / count


def _rfft(original: Any, x: Any, fft_length: int | None = None) -> Pair:
    x = tensor(x)[..., :fft_length] if fft_length else tensor(x)
    length = fft_length or ops.shape(x)[-1]
    if is_free(length):
        real, imaginary = _transform(x, ops.zeros_like(x))
        return real[..., : length // 2 + 1], imaginary[..., : length // 2 + 1]
    cos, sin = _basis(ops.shape(x)[-1], length // 2 + 1, length)
    return ops.matmul(x, cos), -ops.matmul(x, sin)


def _irfft(original: Any, x: Pair, fft_length: int | None = None) -> Any:
    length = fft_length or 2 * (ops.shape(x[0])[-1] - 1)
    real, imaginary = (tensor(p)[..., : length // 2 + 1] if fft_length else tensor(p) for p in x)
    bins = ops.arange(count := ops.shape(real)[-1], dtype="int32")
    # Every bin stands for its mirror image too, except for those that are their own.
    weights = ops.where(ops.equal(ops.mod(2 * bins, length), 0), 1.0, 2.0) / ops.cast(
        length, "float32"
    )
    cos, sin = _basis(count, length, length)
    return ops.matmul(real * weights, cos) - ops.matmul(imaginary * weights, sin)


def _frames(original: Any, x: Any, sequence_length: int, sequence_stride: int) -> Any:
    count = (ops.shape(x)[-1] - sequence_length) // sequence_stride + 1
    starts = ops.arange(count, dtype="int32")[:, None] * sequence_stride
    return ops.take(x, starts + ops.arange(sequence_length, dtype="int32"), len(x.shape) - 1)


def _window(window: Any, length: int, fft_length: int) -> Any:
    if isinstance(window, str | None):
        level = {"hann": 0.5, "hamming": 0.54, None: 1}[window]
        window = level - (1 - level) * np.cos(2 * np.pi * np.arange(length) / length)
    before = (fft_length - length) // 2
    return ops.pad(tensor(window, "float32"), [[before, fft_length - length - before]])


def _stft(original: Any, *args: Any, **options: Any) -> Any:
    x, length, stride, fft_length, window, center = arguments(original, *args, **options).values()
    if fft_length.bit_count() == 1:  # The runtimes then have an operator that is exact, and quick.
        return NotImplemented
    if center:
        margin, last = fft_length // 2, ops.shape(x)[-1] - 1
        mirrored = last - ops.abs(
            last - ops.abs(ops.arange(-margin, last + 1 + margin, dtype="int32"))
        )
        x = ops.take(x, mirrored, len(x.shape) - 1)
    return _rfft(None, _frames(None, x, fft_length, stride) * _window(window, length, fft_length))


def _istft(original: Any, *args: Any, **options: Any) -> Any:
    x, width, stride, size, length, window, center = arguments(original, *args, **options).values()
    frames, weights = _irfft(None, x, size), _window(window, width, size)
    count, overlaps = ops.shape(frames)[-2], -(-size // stride)

    def added(each: Any) -> Any:
        """Each sample is the sum of the few frames that reach it."""
        flat = ops.reshape(each, (*ops.shape(each)[:-2], count * size))
        samples = ops.arange(size + stride * (count - 1), dtype="int32")[:, None]
        frame = samples // stride - ops.arange(overlaps, dtype="int32")
        offset = samples - frame * stride
        reaches = ops.logical_and(ops.logical_and(frame >= 0, frame < count), offset < size)
        places = ops.where(reaches, frame * size + offset, 0)
        return ops.sum(
            ops.where(reaches, ops.take(flat, places, len(flat.shape) - 1), 0.0), axis=-1
        )

    # Here torch divides by the windows that reach each sample. Keras assumes that all of them do.
    is_exact = keras.backend.backend() == "torch" and width == size > 1 and center
    if window is None:
        y = added(frames)
    elif is_exact:
        y = added(frames * weights) / added(ops.broadcast_to(weights * weights, (count, size)))
    else:
        squares = ops.pad(weights * weights, [[0, overlaps * stride - size]])
        totals = ops.tile(ops.sum(ops.reshape(squares, (overlaps, stride)), axis=0), [overlaps])
        y = added(frames * weights / totals[:size])
    start = size // 2 * center
    return y[..., start : start + length if length else -start or None]


REMEDY = Remedy(
    "fourier",
    "its Fourier transform written in real numbers",
    cures=["litert-fft-length", "dynamo-istft-length"],
    runners=[DYNAMO, *TENSORFLOW],
    cases=["ops/istft"],
    replaces={
        "backend.math.fft": _fft,
        "backend.math.fft2": _fft2,
        "backend.math.ifft2": _ifft2,
        "backend.math.rfft": _rfft,
        "backend.math.irfft": _irfft,
        "backend.math.stft": _stft,
        "backend.math.istft": _istft,
        "backend.math.extract_sequences": _frames,
    },
)
