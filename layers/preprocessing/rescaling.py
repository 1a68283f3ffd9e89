"""Multiplies and adds."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case, values


def _x(channels: int, dtype: str) -> Tensor:
    domain = values.integers(0, 256) if dtype == "uint8" else None
    return Tensor("batch", "height", "width", channels, dtype=dtype, values=domain)


@case(
    x=_x,
    vary={
        "scale": [0.25, [0.5, -1.0, 2.0]],
        "offset": [0.0, -1.5, [0.1, -0.2, 0.3]],
        "channels": [3, 1],
        "dtype": ["float32", "uint8"],
    },
    formula=lambda x, scale, offset: x * np.asarray(scale, float) + offset,
    # The layer follows only the global format, and only for a scale for each channel.
    illegal=lambda variant, scale: (
        "channels_first" in variant or ("global_channels_first" in variant and np.ndim(scale) == 0)
    ),
    spatial=2,
    masking=True,
)
def rescaling(x: KerasTensor, scale: Any, offset: Any, **_: Any) -> KerasTensor:
    return layers.Rescaling(scale, offset)(x)
