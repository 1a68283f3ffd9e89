"""Indices to one-hot, multi-hot or counted vectors."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case, values

from ._encoding import encode, pools_batch, tensor


def _x(form: str, count_weights: bool) -> Any:
    indices = tensor(form, "int32", values.integers(0, 4))
    return [indices, tensor(form, "float32", values.uniform(-1, 2))] if count_weights else indices


def _formula(x: Any, num_tokens: int, output_mode: str, count_weights: bool) -> np.ndarray:
    indices, amounts = x if count_weights else (x, None)
    return encode(indices, output_mode, num_tokens, amounts)


def _illegal(form: str, output_mode: str, count_weights: bool) -> bool:
    return pools_batch(form, output_mode) or (count_weights and output_mode != "count")


@case(
    x=_x,
    vary={
        "num_tokens": [4, 7],
        "output_mode": ["multi_hot", "one_hot", "count"],
        "form": ["rows", "column", "flat"],
        "count_weights": [False, True],
    },
    formula=_formula,
    illegal=_illegal,
)
def category_encoding(x: Any, form: str, count_weights: bool, **args: Any) -> KerasTensor:
    layer = layers.CategoryEncoding(**args)
    return layer(x[0], count_weights=x[1]) if count_weights else layer(x)
