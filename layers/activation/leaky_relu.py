"""A rectifier with a fixed slope below zero."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import features


@case(
    x=features,
    vary={"negative_slope": [0.3, 0.0, 1.5], "rank": [3, 2]},
    formula=lambda x, negative_slope: np.where(x > 0, x, negative_slope * x),
    masking=True,
)
def leaky_relu(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.LeakyReLU(**args)(x)
