"""Stretches each channel of each image over the whole range."""

from typing import Any

import numpy as np
from keras import layers

from conformance import case

from ._images import apply, from_bytes, in_any_form, pixels


def _stretch(x: np.ndarray, value_range: Any) -> np.ndarray:
    low, width = x.min(axis=(1, 2), keepdims=True), np.ptp(x, axis=(1, 2), keepdims=True)
    return from_bytes(255 * (x - low) / width, value_range)


@case(
    x=pixels,
    vary={"value_range": [(0, 255), (-1, 1)], "form": ["batch", "single", "xyxy"]},
    formula=in_any_form(_stretch),
    spatial=2,
)
def auto_contrast(x: Any, **args: Any) -> Any:
    return apply(layers.AutoContrast, x, **args)
