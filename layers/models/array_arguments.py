"""Arguments given as NumPy arrays, which a config stores otherwise than lists."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case, values

SHIFTS, FACTORS, VOCABULARY = [-0.5, 0.25, 1.5], [0.5, 2.0, 4.0], [3, 1, 2]


def _x(layer: str) -> Tensor:
    if layer == "IntegerLookup":
        return Tensor("batch", 3, dtype="int32", values=values.integers(0, 4))
    return Tensor("batch", 3)


def _formula(x: np.ndarray, layer: str) -> np.ndarray:
    if layer == "IntegerLookup":
        return np.argsort([0, *VOCABULARY])[x]
    return x * FACTORS + SHIFTS if layer == "Rescaling" else (x - SHIFTS) / np.sqrt(FACTORS)


@case(
    x=_x,
    vary={"layer": ["Rescaling", "Normalization", "IntegerLookup"]},
    illegal=lambda variant: bool(variant),  # Each layer's own grid has the variants.
    formula=_formula,
    differentiable=lambda layer: layer != "IntegerLookup",
)
def array_arguments(x: KerasTensor, layer: str) -> Any:
    if layer == "IntegerLookup":
        return layers.IntegerLookup(vocabulary=np.array(VOCABULARY))(x)
    shifts, factors = np.array(SHIFTS, "float32"), np.array(FACTORS, "float32")
    if layer == "Rescaling":
        return layers.Rescaling(factors, shifts)(x)
    return layers.Normalization(mean=shifts, variance=factors)(x)
