"""Adjustments of RGB images, which RandomColorJitter shares with the single layers."""

from typing import Any

import numpy as np


def grey(x: np.ndarray) -> np.ndarray:
    return np.repeat((x @ np.array([0.2989, 0.587, 0.114]))[..., None], 3, axis=-1)


def brighten(x: np.ndarray, factor: float, value_range: Any) -> np.ndarray:
    return np.clip(x + factor * (value_range[1] - value_range[0]), *value_range)


def saturate(x: np.ndarray, factor: float) -> np.ndarray:
    """Multiplies the HSV saturation by the odds of `factor`, up to full saturation."""
    value = x.max(axis=-1, keepdims=True)
    chroma = np.maximum(np.ptp(x, axis=-1, keepdims=True), 1e-30)
    return value - (value - x) * np.minimum(factor / (1 - factor), value / chroma)


def turn_hue(x: np.ndarray, turns: float) -> np.ndarray:
    value, chroma = x.max(axis=-1, keepdims=True), np.ptp(x, axis=-1, keepdims=True)
    # In sixths of a turn: red is at 0, green at 2 and blue at 4.
    leans = (np.roll(x, -1, axis=-1) - np.roll(x, 1, axis=-1)) / np.maximum(chroma, 1e-30)
    strongest = x.argmax(axis=-1, keepdims=True)
    hue = 2 * strongest + np.take_along_axis(leans, strongest, axis=-1) + 6 * turns
    away = np.abs((hue - np.array([0, 2, 4]) + 3) % 6 - 3)
    return value - chroma * np.clip(away - 1, 0, 1)


def smooth(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """A weighted mean of each pixel's neighbours, with zeros beyond the edge."""
    rim = len(kernel) // 2
    padded = np.pad(x, [(0, 0), (rim, rim), (rim, rim), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape, axis=(1, 2))
    return np.tensordot(windows, kernel / kernel.sum())
