"""Equalizes each channel's histogram, in inference as in training."""

from typing import Any

import numpy as np
from keras import layers

from conformance import case

from ._images import from_bytes, in_any_form, levels, to_bytes
from ._nested import Nested


def _equalize(x: np.ndarray, bins: int, value_range: Any, **_: Any) -> np.ndarray | None:
    if len(x) > 1:
        return None  # Keras does not say whether the images of a batch share a histogram.
    found = np.floor(to_bytes(x, value_range) / 255 * (bins - 1)).reshape(-1, 3)
    at_most = (found[None] <= found[:, None]).sum(axis=1)
    above_darkest = at_most - at_most.min(axis=0)
    spread = np.round(255 * above_darkest / above_darkest.max(axis=0))
    return from_bytes(spread, value_range).reshape(x.shape)


def _illegal(bins: int, value_range: Any, form: str, nested: bool, variant: frozenset[str]) -> bool:
    plain = (bins, value_range, form) == (16, (0, 255), "batch")
    if not nested:
        return not plain or variant != {"training"}
    if variant & {"bfloat16", "mixed_bfloat16"}:
        return True  # bfloat16 cannot tell the bins apart.
    if "training" not in variant:  # The mode is read before any argument.
        return not plain or bool(variant - {"batch_only"})
    return bins == 256 and variant != {"training"}  # Keras spends several operations on each bin.


@case(
    x=levels,
    vary={
        "bins": [16, 256],
        "value_range": [(0, 255), (-1, 1)],
        "form": ["batch", "single"],
        "nested": [True, False],
    },
    illegal=_illegal,
    formula=in_any_form(_equalize),
    mixes_rows=True,
    spatial=2,
    training=True,
)
def equalization(x: Any, form: str, nested: bool, **args: Any) -> Any:
    layer = layers.Equalization(**args)
    return Nested(layer, form)(x) if nested else layer(x)
