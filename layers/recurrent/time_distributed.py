"""One layer, applied to each step."""

from typing import Any

import numpy as np
from keras import layers

from conformance import Lazy, Tensor, case

from .._windows import convolve
from ._definitions import cell, scan
from ._family import FEATURES, call, unpack

UNITS = 4


def _x(layer: str, mask: bool) -> Any:
    inner = {"Conv2D": ("height", "width"), "GRU": ("words",)}.get(layer, ())
    x = Tensor("batch", "steps", *inner, FEATURES)
    # A recurrent layer gets one step's slice of the mask, which must then have an axis left.
    return [x, Tensor(*x.axes[: 3 if layer == "GRU" else 2], dtype="bool")] if mask else x


def _formula(x: Any, x_mask: Any, weights: Any, layer: str, mask: bool, training: bool) -> Any:
    x, kept, _ = unpack(x, mask)
    kept = kept if mask else x_mask
    rows = x.reshape(-1, *x.shape[2:])
    if layer == "Dense":
        result = rows @ weights[0] + weights[1]
    elif layer == "Conv2D":
        result = convolve(rows, weights[0], 2, "same") + weights[1]
    elif layer == "GRU":
        kept = None if kept is None else kept.reshape(rows.shape[:2])
        result, _ = scan(cell(layer, iter(weights)), rows, kept, [np.zeros((len(rows), UNITS))])
    else:
        gamma, beta, mean, variance = weights
        if training:
            mean, variance = x.mean(axis=0), x.var(axis=0)
        return (x - mean) / np.sqrt(variance + 1e-3) * gamma + beta
    return result.reshape(*x.shape[:2], *result.shape[1:])


def _illegal(variant: frozenset[str], training: bool, layer: str, mask: bool) -> bool:
    upstream = bool(variant & {"masked", "mask_consumed"})
    # Only one of these layers trains, and a step's mask may leave it no row to average.
    idle = training and (layer != "BatchNormalization" or mask or upstream)
    # The pooling that consumes a mask takes one for each step, and not one for each word.
    by_word = layer == "GRU" and "mask_consumed" in variant
    chaotic = layer == "GRU" and "large" in variant and any("16" in name for name in variant)
    return (mask and upstream) or idle or by_word or chaotic


@case(
    x=_x,
    vary={
        "layer": [
            Lazy("Dense", lambda: layers.Dense(UNITS)),
            Lazy("Conv2D", lambda: layers.Conv2D(UNITS, 3, strides=2, padding="same")),
            Lazy("GRU", lambda: layers.GRU(UNITS)),
            Lazy("BatchNormalization", lambda: layers.BatchNormalization()),
        ],
        "mask": [False, True],
    },
    formula=_formula,
    illegal=_illegal,
    mixes_rows=lambda training: training,
    masking=True,
    training=True,
)
def time_distributed(x: Any, layer: Any, mask: bool) -> Any:
    return call(layers.TimeDistributed(layer), x, mask)
