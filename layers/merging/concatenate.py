"""Joins its inputs along one axis."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case


def inputs(axis: int, count: int) -> list[Tensor]:
    if axis in (1, -2):
        return [Tensor("batch", length, 4) for length in ("steps", "more", 3)][:count]
    return [Tensor("batch", "steps", width) for width in (4, 3, 1)][:count]


def output_mask(x_mask: list[np.ndarray], axis: int) -> Any:
    return np.concatenate(x_mask, 1) if axis in (1, -2) else np.any(x_mask, axis=0)


@case(
    x=inputs,
    vary={"axis": [-1, 1, -2, 2], "count": [2, 3, 1]},
    formula=lambda x, axis: np.concatenate(x, axis),
    masking=True,
    only_moves=True,
    output_mask=output_mask,
)
def concatenate(x: list[KerasTensor], count: int, **args: Any) -> KerasTensor:
    return layers.Concatenate(**args)(x)
