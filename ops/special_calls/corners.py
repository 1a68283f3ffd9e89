"""Rarer operands: integers where floats are usual, arrays of weights, a tensor as a shape."""

from typing import Any

import numpy as np
from keras import ops
from scipy import ndimage, special

from conformance import Tensor, values
from conformance.cases.grid import Table
from conformance.layers._activations import ACTIVATIONS

from .._table import by_position
from ._calls import call, calls, eager_calls
from ._inputs import dealt, flags, given, numbers, positives

MATRIX, WHOLE = numbers(4, 5), numbers(4, 5, dtype="int32")
LABELS = Tensor(9, dtype="int32", values=values.integers(0, 4))
WEIGHTS = np.linspace(0.5, 2, 9, dtype="float32")
FAR_OUT = Tensor(5, values=values.uniform(4, 5))
REPEATS = given([4, 1, 4, 7, 1, 4, 2])
_PLAIN = "sparse_sigmoid softsign sparse_plus hard_sigmoid hard_silu selu"


def _counts(x: np.ndarray, weights: np.ndarray, minlength: int) -> np.ndarray:
    return np.stack([np.bincount(*row, minlength) for row in zip(x, weights, strict=True)])


def _first_unique(f: Any, x: Any, size: int) -> Any:
    """What fills the indices up to `size` is not documented."""
    if not isinstance(x, np.ndarray):
        found, places, counts = f(x, return_index=True, return_counts=True, size=size, fill_value=9)
        return found, places[:4], counts
    found, places, counts = f(x, return_index=True, return_counts=True)
    found, counts = np.pad(found, (0, size), constant_values=9), np.pad(counts, (0, size))
    return found[:size], places[:size], counts[:size]


CASES = Table(
    [
        calls(
            "rare_operands",
            *(call(name, "int32", WHOLE, ACTIVATIONS[name]) for name in _PLAIN.split()),
            call("leaky_relu", "int32", WHOLE, lambda x: np.maximum(x, 0.2 * x)),
            call("soft_shrink", "int32", WHOLE, lambda x: x - x.clip(-0.5, 0.5)),
            call(
                "hard_shrink",
                "int32",
                WHOLE,
                lambda x, threshold: x * (abs(x) > threshold),
                threshold=1.5,
            ),
            call("squareplus", "int32", WHOLE, lambda x: (x + np.sqrt(x * x + 4)) / 2),
            call(
                "binary_crossentropy",
                "int32",
                [dealt(4, 5, of=[0, 1]), WHOLE],
                lambda target, x, from_logits: np.logaddexp(0, x) - target * x,
                from_logits=True,
            ),
            call("allclose", "int32", [given([1, 2, 3]), given([1, 2, 4])], vacuous=True),
            call("nancumsum nancumprod", "bool", flags(4, 5), axis=0),
            call("std", "int64", numbers(4, 5, dtype="int64"), axis=0),
            call("std", "float64", numbers(4, 5, dtype="float64"), axis=0),
            call("quantile nanquantile", "whole_q", MATRIX, q=1, axis=(0,)),
            call("nanquantile", "array", MATRIX, q=np.array([0.14, 0.88], "f"), axis=(0,)),
            call("percentile nanpercentile", "array", MATRIX, q=np.array([14, 88], "f"), axis=(0,)),
            call("bincount", "array", LABELS, weights=WEIGHTS),
            call("pad", "singles", MATRIX, pad_width=[[1], [2]]),
            call("inner", "scalar", MATRIX, how=by_position, x2=2.5),
            call("ndim size", "symbolic", WHOLE, how=lambda f, x: x + f(x)),
            call("reshape", "symbolic", [MATRIX, given([2, 10])], vacuous=True),
            call(
                "saturate_cast",
                "to_int32",
                given([-3e9, 3e9, 7], "float32"),
                lambda x, dtype: x.clip(-(2**31), 2**31 - 1) // 2**20,
                subject=lambda x, dtype: ops.saturate_cast(x, dtype) // 2**20,
                dtype="int32",
                vacuous=True,
            ),
        ),
        eager_calls(
            "rare_eager_operands",
            call("bincount", "vector", [LABELS, positives(9)]),
            call(
                "bincount",
                "matrix",
                [dealt(2, 5, of=[0, 1, 3]), positives(2, 5)],
                _counts,
                minlength=5,
            ),
            call("trapezoid", "points", [MATRIX, numbers(4, 5)], axis=0),
            call("tensordot", "single_axes", [MATRIX, numbers(3, 4)], axes=(0, 1)),
            call(
                "cross",
                "planar",
                [numbers(2, 4), numbers(3, 4)],
                lambda x, y, axis: np.cross(np.pad(x, ((0, 1), (0, 0))), y, axis=axis),
                axis=0,
            ),
            call("unique", "index", REPEATS, return_index=True, vacuous=True),
            call("unique", "cut", REPEATS, how=_first_unique, size=3, vacuous=True),
            call("unique", "filled", REPEATS, how=_first_unique, size=6, vacuous=True),
            call("max min", "empty", MATRIX, how=lambda f, x: f(x[:0], initial=2.5), vacuous=True),
            call(
                "slice",
                "numpy_integers",
                MATRIX,
                lambda x: x[1:3, 2:5],
                subject=lambda x: ops.slice(x, (np.int32(1), np.int32(2)), (2, 3)),
            ),
            call(
                "map_coordinates",
                "list",
                [MATRIX, positives(6), positives(6)],
                ndimage.map_coordinates,
                lambda f, x, *places: f(x, list(places), order=1),
            ),
        ),
        # A runtime may join two ops, and be wrong where each alone is right.
        calls(
            "fused",
            call(
                "matmul",
                "after_average_pool",
                numbers(3, 9, 4),
                lambda x: x.reshape(3, 3, 3, 4).mean(2) @ x[0, :4],
                subject=lambda x: ops.matmul(ops.average_pool(x, 3, 3), x[0, :4]),
            ),
        ),
        # Beside ordinary values, a result this small would lie within the tolerance.
        calls("tails", call("erfc", "large", FAR_OUT, special.erfc)),
    ]
)
