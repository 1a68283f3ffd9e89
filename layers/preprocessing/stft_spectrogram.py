"""The short-time Fourier transform, as a convolution."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops
from scipy import signal

from conformance import Dim, Tensor, case

from .._windows import taps

CHANNELS, FRAME = 2, 6
RAMP = [0.2, 0.5, 1.0, -0.8, 0.6, 0.3]
# This is the least power, by which Keras keeps its square root and logarithm away from zero.
FLOOR = 1e-7
# A real bin has the angle pi, whose sine in float32 is only rounding, times the magnitude. Turned
# by this much, such a point lies on no axis.
TURN = 0.5


def _x(padding: str, data_format: str | None) -> Tensor:
    time = Dim("samples", min=FRAME if padding == "valid" else 2)
    return Tensor("batch", CHANNELS, time) if data_format else Tensor("batch", time, CHANNELS)


def _spectrum(x: np.ndarray, window: str, scaling: str | None, **args: Any) -> np.ndarray:
    """As (batch, time, channel, frequency)."""
    named = window != "array"
    taper = signal.get_window(window, FRAME, args["periodic"]) if named else np.array(RAMP)
    if scaling:
        taper = taper / np.linalg.norm(taper, {"density": 2, "spectrum": 1}[scaling])
    met = taps(x, (FRAME,), args["frame_step"] or FRAME // 2, args["padding"])
    frames = np.stack([samples for _, samples in met], axis=-1)
    return np.fft.rfft(frames * taper, args["fft_length"] or 8)


def _formula(x: np.ndarray, mode: str, expand_dims: bool, data_format: Any, **args: Any) -> Any:
    z = _spectrum(x.swapaxes(1, 2) if data_format else x, **args)
    power, bins = np.abs(z) ** 2, np.arange(z.shape[-1])
    # A one-sided spectrum counts twice each bin that has a mirror image.
    mirrored = (bins > 0) & (2 * bins != (args["fft_length"] or 8))

    def arrange(result: np.ndarray) -> np.ndarray:
        if expand_dims:
            return result.swapaxes(1, 2) if data_format else result.swapaxes(2, 3)
        flat = result.reshape(*result.shape[:2], -1)
        return flat.swapaxes(1, 2) if data_format else flat

    if mode == "angle":
        point = np.sqrt(np.maximum(power, FLOOR)) * np.exp(1j * (np.angle(z) + TURN))
        return np.concatenate([arrange(point.real), arrange(point.imag)], 1 if data_format else -1)
    results = {
        "log": np.log(np.maximum(power, FLOOR)) / 2,
        "magnitude": np.sqrt(np.maximum(power, FLOOR)),
        "psd": power * (1 + mirrored),
        "real": z.real,
        "imag": z.imag,
        "stft": np.concatenate([z.real, z.imag], axis=-1),
    }
    return arrange(results[mode])


def _illegal(variant: frozenset[str], mode: str, **args: Any) -> bool:
    # These only shape the kernels, which all modes share: two modes are enough for them.
    rare = args["fft_length"] == 7 or args["window"] == "hamming" or args["scaling"] is None
    if rare and mode not in ("psd", "stft"):
        return True
    if "edges" in variant and mode == "angle":  # Their sums cancel, and zero has no angle.
        return True
    # The layer documents that it takes no bfloat16. Scaled powers leave the range of float16.
    out_of_range = variant & {"small", "large"} and variant & {"float16", "mixed_float16"}
    squares = mode in ("log", "magnitude", "psd", "angle")
    return bool(variant & {"bfloat16", "mixed_bfloat16"} or (out_of_range and squares))


@case(
    x=_x,
    vary={
        "mode": ["log", "magnitude", "psd", "real", "imag", "angle", "stft"],
        "frame_step": [None, 2],
        "fft_length": [None, 10, 7],
        "window": ["hann", "hamming", "array"],
        "periodic": [False, True],
        "scaling": ["density", "spectrum", None],
        "padding": ["valid", "same"],
        "expand_dims": [False, True],
        # The layout is varied as an argument, since `expand_dims` puts the channels where the
        # layout variants do not expect them.
        "data_format": [None, "channels_first"],
    },
    formula=_formula,
    illegal=_illegal,
    own_weights=True,
    spatial=lambda expand_dims, data_format: int(not expand_dims and not data_format),
)
def stft_spectrogram(x: KerasTensor, mode: str, window: str, **args: Any) -> Any:
    taper = RAMP if window == "array" else window
    layer = layers.STFTSpectrogram(mode, FRAME, window=taper, **args)
    if mode != "angle":
        return layer(x)
    # An angle jumps from pi to -pi, and is noise where the magnitude is tiny. So it is compared as
    # a point in the plane. Its two coordinates are one output, since both err by the radius.
    angle = layer(x) + TURN
    radius = layers.STFTSpectrogram("magnitude", FRAME, window=taper, **args)(x)
    channels = 1 if layer.data_format == "channels_first" else -1
    return ops.concatenate([radius * ops.cos(angle), radius * ops.sin(angle)], channels)
