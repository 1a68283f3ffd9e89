"""The models behind `TRIVIAL_CASES`."""

from dataclasses import replace
from typing import Any

import keras

from ..cases.grid import case
from ..cases.tensors import Tensor
from ..tasks import TRIVIAL_CASES


@case(x=Tensor("batch", 4))
def dense(x: Any) -> Any:
    return keras.layers.Dense(3)(x)


# Its batch is fixed, since some exporters fail only for free axes.
@case(x=Tensor(2, 4))
def relu(x: Any) -> Any:
    return keras.layers.ReLU()(x)


GRIDS = {
    name: replace(grid, name=name) for name, grid in zip(TRIVIAL_CASES, (dense, relu), strict=True)
}
