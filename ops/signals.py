"""Fourier transforms. Keras writes a complex tensor as a pair of real ones."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from ._inputs import NUMBERS, at_least, several, signed
from ._table import SIZES, Function, op, table

LENGTHS = {"fft_length": [None, 8, 5, 2]}
FRAMES = {
    "sequence_length": [8, 5],
    "sequence_stride": [2, 3],
    "fft_length": [8, 12],
    "window": ["hann", "hamming", None],
    "center": [True, False],
}
complex_pair = several(signed(), signed())


def paired(f: Function, real: Any, imaginary: Any, **args: Any) -> Any:
    return f((real, imaginary), **args)


def _parts(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return z.real, z.imag


def _of_pair(transform: Function) -> Function:
    return lambda x: _parts(transform(x[0] + 1j * x[1]))


def _frames(x: np.ndarray, sequence_length: int, sequence_stride: int) -> np.ndarray:
    return sliding_window_view(x, sequence_length, axis=-1)[..., ::sequence_stride, :]


def _window(window: str | None, length: int, fft_length: int) -> np.ndarray:
    taper = signal.get_window(window or "boxcar", length)
    before = (fft_length - length) // 2
    return np.pad(taper, (before, fft_length - length - before))


def _stft(x: np.ndarray, fft_length: int, window: str | None, center: bool, **args: int) -> Any:
    if center:
        x = np.pad(x, [(0, 0), (fft_length // 2,) * 2], mode="reflect")
    frames = _frames(x, fft_length, args["sequence_stride"])
    return _parts(np.fft.rfft(frames * _window(window, args["sequence_length"], fft_length)))


def _spectra(fft_length: int) -> Any:
    return [signed.tensor("batch", at_least(5, "frames"), fft_length // 2 + 1)] * 2


def _istft(x: Any, fft_length: int, window: str | None, length: int | None, **args: int) -> Any:
    """Overlap and add. With a window it is weighted so that it undoes `stft`."""
    frames, stride = np.fft.irfft(x[0] + 1j * x[1], fft_length), args["sequence_stride"]
    taper = _window(window, args["sequence_length"] if window else fft_length, fft_length)
    total = np.zeros((len(frames), fft_length + stride * (frames.shape[1] - 1)))
    weight = np.zeros(total.shape[1])
    for index in range(frames.shape[1]):
        total[:, index * stride : index * stride + fft_length] += frames[:, index] * taper
        weight[index * stride : index * stride + fft_length] += taper**2
    if window:
        total /= np.where(weight > 1e-10, weight, 1)  # What no window reaches is zero.
    start = fft_length // 2 if args["center"] else 0
    return total[:, start : start + length if length else total.shape[1] - start]


OPS = table(
    op("fft", complex_pair, {"rank": [3, 2]}, _of_pair(np.fft.fft), paired, fixed=True),
    op("fft2", complex_pair, {"rank": [3, 2]}, _of_pair(np.fft.fft2), paired, fixed=True),
    op("ifft2", complex_pair, {"rank": [3, 2]}, _of_pair(np.fft.ifft2), paired, fixed=True),
    op(
        "rfft",
        signed("batch", at_least(2)),
        {"fft_length": [None, 8, 5]},
        lambda x, fft_length: _parts(np.fft.rfft(x, fft_length)),
    ),
    op(
        "irfft",
        several(*[signed("batch", at_least(2))] * 2),
        LENGTHS,
        lambda x, fft_length: np.fft.irfft(x[0] + 1j * x[1], fft_length),
        paired,
    ),
    op(
        "extract_sequences",
        signed("batch", at_least(4)),
        NUMBERS | {"sequence_length": [3, 4], "sequence_stride": [1, 2, 5]},
        _frames,
    ),
    op("stft", signed("batch", at_least(13)), FRAMES, _stft),
    op(
        "istft",
        _spectra,
        {
            "sequence_length": [8, 5],
            "sequence_stride": [2, 4],
            "fft_length": [8, 12, 9],
            "window": ["hann", "hamming", None],
            "length": [None, 7],
            "center": [True, False],
        },
        _istft,
        paired,
        together=[("sequence_length", "fft_length", "center")],
    ),
    op("view_as_complex", signed("batch", "steps", 2), twin=lambda x: x[..., 0] + 1j * x[..., 1]),
    op("view_as_real", signed(), {"input": ["complex64"]}, lambda x: np.stack(_parts(x), -1)),
    hard=SIZES,
)
