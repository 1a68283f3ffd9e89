"""Other ranks than the tables of ops have, and weights and windows that are given as tensors."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from conformance.cases.grid import Table

from ._calls import Call, call, calls
from ._inputs import numbers, positives

FRAMES: dict[str, Any] = {"sequence_length": 8, "sequence_stride": 2, "fft_length": 8}
WINDOW = np.linspace(0.5, 1.2, 8, dtype="float32")
CUBE = numbers(2, 3, 4)


def _taper(window: Any) -> np.ndarray:
    return np.asarray(signal.get_window(window, 8) if isinstance(window, str) else window)


def _stft(x: np.ndarray, window: Any, **_: int) -> tuple[np.ndarray, np.ndarray]:
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(4, 4)], mode="reflect")
    spectra = np.fft.rfft(sliding_window_view(padded, 8, axis=-1)[..., ::2, :] * _taper(window))
    return spectra.real, spectra.imag


def _istft(x: Any, window: Any, **_: int) -> np.ndarray:
    frames, taper = np.fft.irfft(x[0] + 1j * x[1]), _taper(window)
    total = np.zeros((*frames.shape[:-2], 6 + 2 * frames.shape[-2]))
    weight = np.zeros(total.shape[-1])
    for index in range(frames.shape[-2]):
        total[..., 2 * index : 2 * index + 8] += frames[..., index, :] * taper
        weight[2 * index : 2 * index + 8] += taper**2
    return total[..., 4:-4] / weight[4:-4]


def _transforms(form: str, window: Any, *batch: int) -> list[Call]:
    return call("stft", form, numbers(*batch, 14), _stft, window=window, **FRAMES) + call(
        "istft",
        form,
        [numbers(*batch, 6, 5)] * 2,
        _istft,
        lambda f, *x, **args: f(x, **args),
        window=window,
        **FRAMES,
    )


def _scaled(x: np.ndarray, gamma: Any, beta: Any = 0, *, axis: Any) -> np.ndarray:
    return np.asarray(x / np.sqrt((x**2).mean(axis, keepdims=True) + 1e-7) * gamma + beta)


def _standardised(x: np.ndarray, *weights: np.ndarray, axis: Any) -> np.ndarray:
    return _scaled(x - x.mean(axis, keepdims=True), *weights, axis=axis)


def _normalizing(form: str, axis: Any, *weight: int) -> list[Call]:
    x = [CUBE, positives(*weight), numbers(*weight)]
    return call("layer_normalization", form, x, _standardised, axis=axis) + call(
        "rms_normalization", form, x[:2], _scaled, axis=axis
    )


CASES = Table(
    [
        calls(
            "ranks",
            _transforms("vector", "hann"),
            _transforms("stack", "hamming", 2, 3),
            _transforms("window_array", WINDOW, 2),
            _normalizing("weights_for_each_row", -1, 2, 1, 4),
            _normalizing("one_weight", (1, 2), 1, 1, 1),
            _normalizing("axes_apart", (2, 0), 2, 1, 4),
            call("dot", "both_stacks", [CUBE, numbers(5, 4, 6)]),
            call("matmul", "matrix_first", [numbers(5, 3), CUBE]),
            call("kron", "second_higher", [numbers(3), CUBE]),
            call("inner", "vectors", [numbers(4), numbers(4)]),
            call(
                "dstack hstack vstack column_stack",
                "three",
                [CUBE, CUBE, CUBE],
                how=lambda f, *x: f(list(x)),
            ),
            call(
                "column_stack", "mixed", [numbers(3), numbers(3, 2)], how=lambda f, *x: f(list(x))
            ),
            call("hsplit", "vector", numbers(6), indices_or_sections=[1, 4]),
            call("cov corrcoef", "vector", positives(7), vacuous=True),
            call("norm", "vector", numbers(5), np.linalg.norm),
            call("norm", "vector_order", numbers(5), np.linalg.norm, ord=3),
            call("trace diagonal", "matrix", numbers(3, 5), offset=1),
            call(
                "matrix_power", "zero", numbers(2, 3, 3), np.linalg.matrix_power, n=0, vacuous=True
            ),
        ),
    ]
)
