"""Layers in a row, with the mask and the training flag handed on."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case


def _formula(x: np.ndarray, x_mask: Any, last: str, training: bool) -> np.ndarray | None:
    scaled = 2 * x - 0.5
    if last == "pool":
        kept = np.ones(x.shape[:2]) if x_mask is None else x_mask
        return np.einsum("bsf,bs->bf", scaled, kept) / kept.sum(axis=1, keepdims=True)
    if last == "dropout":
        return None if training else scaled
    return (scaled - 1) / 3


def _illegal(variant: frozenset[str], training: bool, last: str) -> bool:
    # Pooling a fully masked row is 0/0. `mask_consumed` has none.
    if variant & {"masked", "mask_consumed"}:
        return last != "pool" or "masked" in variant
    return training and last != "dropout"


@case(
    x=Tensor("batch", "steps", 4),
    vary={"last": ["rescale", "pool", "dropout", "normalize"]},
    formula=_formula,
    illegal=_illegal,
    random=lambda training, last: training and last == "dropout",
    masking=True,
    training=True,
)
def pipeline(x: KerasTensor, last: str) -> KerasTensor:
    final = {
        "rescale": lambda: layers.Rescaling(1 / 3, -1 / 3),
        "normalize": lambda: layers.Normalization(mean=1.0, variance=9.0),
        "pool": layers.GlobalAveragePooling1D,
        "dropout": lambda: layers.Dropout(0.4, seed=3),
    }[last]()
    return layers.Pipeline([layers.Rescaling(2.0, -0.5), final])(x)
