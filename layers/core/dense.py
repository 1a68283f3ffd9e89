"""A matrix product along the last axis."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers

from conformance import Lazy, case

from .._activations import ACTIVATIONS
from ._family import LORA, adapted, alpha_without_rank, features


def formula(x: np.ndarray, weights: list[np.ndarray], activation: Any, **args: Any) -> np.ndarray:
    kernel = adapted(weights, args["lora_rank"], args["lora_alpha"]).reshape(4, args["units"])
    y = x @ kernel + (weights[1] if args["use_bias"] else 0)
    return np.maximum(y, 0.2 * y) if activation == "leaky_relu" else ACTIVATIONS[activation](y)


@case(
    x=features,
    vary={
        "rank": [2, 3, 4],
        "units": [5, 1],
        "activation": [None, "relu", Lazy("leaky_relu", lambda: keras.activations.leaky_relu)],
        "use_bias": [True, False],
        **LORA,
    },
    illegal=alpha_without_rank,
    formula=formula,
    masking=True,
    smoke=True,
)
def dense(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.Dense(**args)(x)
