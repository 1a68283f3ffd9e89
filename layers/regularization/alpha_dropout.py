"""Sets elements to SELU's saturation at random, then restores a mean of 0 and a variance of 1."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import close, drawn_as_stated, noise, wide


def elements_saturate_at_the_rate(
    x: np.ndarray, output: np.ndarray, training: bool, variant: frozenset[str], **args: Any
) -> bool | None:
    if not training:
        return None
    rate, saturation = args["rate"], -1.7580993408473766
    # The moments of a standard normal after `rate` of it has saturated.
    mean = rate * saturation
    deviation = np.sqrt(1 - rate + rate * saturation**2 - mean**2)
    dropped = output < 0
    right = (np.where(dropped, saturation, x) - mean) / deviation
    return bool(close(output, right, variant).all()) and drawn_as_stated(
        dropped, rate, args["noise_shape"]
    )


@noise(
    [elements_saturate_at_the_rate],
    x=wide(1),
    vary={"rate": [0.25, 0.6], "noise_shape": [None, (None, 1, 256)], "seed": [None, 7]},
    masking=True,
)
def alpha_dropout(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AlphaDropout(**args)(x)
