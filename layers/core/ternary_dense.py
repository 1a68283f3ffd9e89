"""A dense layer whose kernel is rounded to -1, 0 and 1."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from .._activations import ACTIVATIONS
from ._family import features


def formula(x: np.ndarray, weights: list[np.ndarray], threshold: Any, **args: Any) -> np.ndarray:
    kernel = weights[0]
    beta = np.abs(kernel).mean()
    rounded = np.sign(kernel) * (np.abs(kernel) > (beta / 2 if threshold is None else threshold))
    bias = weights[1] if args["use_bias"] else 0
    return ACTIVATIONS[args["activation"]](beta * (x @ rounded) + bias)


@case(
    x=features,
    vary={
        "rank": [2, 3],
        "threshold": [None, 0.0, 0.3],
        "activation": [None, "relu"],
        "use_bias": [True, False],
    },
    formula=formula,
    masking=True,
    differentiable=False,  # Its gradient passes straight through the rounding.
)
def ternary_dense(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.TernaryDense(3, **args)(x)
