"""`Dot` with a second input of another rank than a matrix for each example."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

_SIZES = {"b": 3, "k": 4, "p": 2, "q": 5, "r": 6, "s": 7}  # `k` is summed over.


def product(x: Any, axes: str) -> Any:
    layer = keras.layers.Dot([each.index("k") for each in axes.split("_")])
    return [layer(x), np.array(layer.compute_output_shape([each.shape for each in x]))]


def _product(x: Any, axes: str) -> Any:
    free = "".join(axis for axis in axes if axis in "pqrs")
    result = np.einsum(f"{axes.replace('_', ',')}->b{free}", *x)
    return [result, np.array(result.shape)]


def _inputs(axes: str) -> list[Tensor]:
    return [Tensor(*(_SIZES[axis] for axis in each)) for each in axes.split("_")]


CASES = Table(
    [
        routine(
            product,
            "dot_ranks",
            {"x": _inputs},
            vary={"axes": ["bpk_bk", "bk_bkrs", "bkp_brks", "bpkq_brsk", "bkpq_bk"]},
            formula=_product,
            about=["Dot"],
        )
    ]
)
