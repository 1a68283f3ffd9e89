"""A rectifier that learns its slope below zero."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case


def inputs(shared_axes: Any) -> Tensor:
    """Only an axis that shares its slope can be `None`."""
    shared = np.atleast_1d(shared_axes or [])
    axes = zip((1, 2, 3), ("height", "width", "depth"), (6, 4, 3), strict=True)
    return Tensor("batch", *(name if axis in shared else size for axis, name, size in axes))


@case(
    x=inputs,
    vary={"shared_axes": [None, [1], [1, 2], 2, (1, 2, 3)]},
    formula=lambda x, weights: np.where(x > 0, x, weights[0] * x),
)
def prelu(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.PReLU(**args)(x)
