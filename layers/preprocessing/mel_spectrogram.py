"""A signal's spectrum over time, on the mel scale."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from conformance import Dim, Tensor, case


def _bands(fft_length: int, sampling_rate: int, num_mel_bins: int, **args: Any) -> np.ndarray:
    """Triangles of height 1, evenly spaced in mels."""

    def mel(hertz: Any) -> Any:
        return 2595 * np.log10(1 + hertz / 700)

    top = args["max_freq"] or sampling_rate / 2
    edges, width = np.linspace(mel(args["min_freq"]), mel(top), num_mel_bins + 2, retstep=True)
    bins = mel(np.fft.rfftfreq(fft_length, 1 / sampling_rate))
    return np.maximum(1 - np.abs(bins[:, None] - edges[1:-1]) / width, 0)


def _formula(x: np.ndarray, window: Any, **args: Any) -> np.ndarray | None:
    if window is None and args["sequence_length"]:
        return None  # The docs leave open whether a frame is then cut to that length.
    size, taper = args["fft_length"], np.ones(1)
    if window is not None:
        spare = size - (args["sequence_length"] or size)
        taper = np.pad(signal.get_window(window, size - spare), (spare // 2, spare - spare // 2))
    centred = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(size // 2, size // 2)], mode="reflect")
    frames = sliding_window_view(centred, size, axis=-1)[..., :: args["sequence_stride"], :]
    power = np.abs(np.fft.rfft(frames * taper)) ** args["mag_exp"] @ _bands(**args)
    if args["power_to_db"]:
        floor = args["min_power"]
        power = 10 * np.log10(np.maximum(power, floor) / max(args["ref_power"], floor))
        power = np.maximum(power, power.max() - args["top_db"])
    return power.swapaxes(-1, -2)


def _illegal(variant: frozenset[str], power_to_db: bool, min_power: float) -> bool:
    all_floor = "small" in variant and power_to_db and min_power > 1
    out_of_range = variant & {"small", "large"} and variant & {"float16", "mixed_float16"}
    return all_floor or bool(out_of_range and not power_to_db)


@case(
    x=lambda rank: Tensor(*["batch"][: rank - 1], Dim("samples", min=32)),
    vary={
        "rank": [2, 1],
        "fft_length": [32, 24],
        "sequence_stride": [8, 5],
        "sequence_length": [None, 17],
        "window": ["hann", "hamming", None],
        "sampling_rate": [16000, 8000],
        "num_mel_bins": [4, 3],
        "min_freq": [20.0, 300.0, 60.5],
        "max_freq": [None, 3500.0, 3000.5],
        "power_to_db": [True, False],
        "top_db": [80.0, 6.0, 4.5],
        "mag_exp": [2.0, 1.0, 1.5],
        "min_power": [1e-10, 1.5],
        "ref_power": [1.0, 4.0, 2.5],
    },
    formula=_formula,
    illegal=_illegal,
    # The cut-off is relative to the loudest value in the whole batch.
    mixes_rows=lambda power_to_db: power_to_db,
)
def mel_spectrogram(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.MelSpectrogram(**args)(x)
