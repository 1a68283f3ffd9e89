"""A rectifier, with a ceiling, a slope and a threshold."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import features


def formula(x: np.ndarray, max_value: Any, negative_slope: float, threshold: float) -> np.ndarray:
    return np.where(x > threshold, np.clip(x, None, max_value), negative_slope * (x - threshold))


@case(
    x=features(3),
    vary={"max_value": [None, 6.0, 2.5], "negative_slope": [0.0, 0.3], "threshold": [0.0, 0.75]},
    together=[("max_value", "negative_slope", "threshold")],
    formula=formula,
    masking=True,
)
def relu(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.ReLU(**args)(x)
