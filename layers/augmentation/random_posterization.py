"""Keeps the leading bits of each channel."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, from_bytes, levels, to_bytes
from ..image._training import augmentation


def _posterize(x: np.ndarray, factor: Any, value_range: Any) -> np.ndarray:
    step = 2 ** (8 - np.max(factor))
    return from_bytes(to_bytes(x, value_range) // step * step, value_range)


@augmentation(
    {"factor": [(4, 4), (7, 7), 5], "value_range": [(0, 255), (-1, 1)]},
    _posterize,
    x=levels,
    differentiable=False,
    # bfloat16 cannot tell the levels apart.
    variants=["channels_first", "global_channels_first", "mixed_float16"],
)
def random_posterization(x: Any, **args: Any) -> Any:
    return apply(layers.RandomPosterization, x, seed=7, **args)
