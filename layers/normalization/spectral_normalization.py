"""In training, divides a kernel by an estimate of its largest singular value."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Lazy, Tensor, case, values

from .._windows import convolve, image

INPUTS = {
    "Dense": Tensor("batch", 4, values=values.uniform(-2, 2)),
    "Conv2D": image(2, 4, 2),
    "Embedding": Tensor("batch", "steps", dtype="int32", values=values.tokens(9)),
}


def formula(
    x: np.ndarray, weights: list[np.ndarray], layer: str, power_iterations: int, training: bool
) -> np.ndarray:
    kernel, u = weights[0], weights[1].ravel()
    if training:
        matrix = kernel.reshape(-1, len(u))
        for _ in range(power_iterations):
            v = matrix @ u
            u = v @ matrix / np.linalg.norm(v)
        kernel = kernel / np.linalg.norm(u)
    if layer == "Embedding":
        return kernel[x]
    return (x @ kernel if layer == "Dense" else convolve(x, kernel)) + weights[2]


@case(
    x=lambda layer: INPUTS[layer],
    vary={
        "layer": [
            Lazy("Dense", lambda: layers.Dense(5)),
            Lazy("Conv2D", lambda: layers.Conv2D(5, 2)),
            Lazy("Embedding", lambda: layers.Embedding(9, 5)),
        ],
        "power_iterations": [1, 3],
    },
    formula=formula,
    training=True,
    differentiable=lambda training: not training,  # Training assigns the normalized kernel.
)
def spectral_normalization(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.SpectralNormalization(**args)(x)
