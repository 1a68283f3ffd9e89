"""Blurs images with a Gaussian kernel."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, stays_in_range
from ..image._training import augmentation, spread_out
from ._colour import smooth


def _blur(x: np.ndarray, factor: Any, kernel_size: int, sigma: Any, **_: Any) -> np.ndarray:
    bell = np.exp(-0.5 * ((np.arange(kernel_size) - kernel_size // 2) / sigma[0]) ** 2)
    return smooth(x, np.outer(bell, bell)) if factor[0] else x


@augmentation(
    {
        "factor": [(1.0, 1.0), (0.0, 0.0)],
        "kernel_size": [3, 5],
        "sigma": [(0.9, 0.9), 0.7],
        "value_range": [(0, 255), (0, 1)],
    },
    _blur,
    random=lambda sigma, **_: spread_out(sigma),
    illegal=lambda factor, sigma, **_: factor == (0.0, 0.0) and spread_out(sigma),
    properties=[stays_in_range],
)
def random_gaussian_blur(x: Any, **args: Any) -> Any:
    return apply(layers.RandomGaussianBlur, x, seed=7, **args)
