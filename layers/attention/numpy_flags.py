"""A flag that is a NumPy boolean, as a comparison gives, beside a mask that is carried."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from ._family import softmax_over

_KEPT = np.array([True, True, False])


def flagged(x: Any, form: str) -> Any:
    steps = keras.layers.Masking()(x * np.array([[1], [1], [0]], "float32"))
    flag = np.bool_(False) if form == "numpy" else False
    return keras.layers.Attention()([steps, steps], use_causal_mask=flag)


def _attended(x: Any) -> Any:
    return softmax_over(x @ x.swapaxes(1, 2), _KEPT) @ x * _KEPT[:, None]


CASES = Table(
    [
        routine(
            flagged,
            "flag_beside_mask",
            {"x": Tensor("batch", 3, 4)},
            vary={"form": ["python", "numpy"]},
            formula=_attended,
            about=["layers.Attention"],
            differentiable=False,
        )
    ]
)
