"""A random matrix with orthogonal rows or columns."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._draws import (
    NUMBER,
    as_array,
    form,
    given,
    has_the_dtype,
    has_the_shape,
    is_likely,
    rounding,
)
from conformance.layers._routines import COPIES


def orthogonal(number: Any, gain: Any, shape: Any, dtype: Any, copy: Any) -> Any:
    initializer = copy(keras.initializers.Orthogonal(seed=int(number[0]), **given({"gain": gain})))
    tensor = initializer(shape, dtype=dtype)
    matrix = as_array(tensor).reshape(-1, shape[-1])
    tall = matrix if len(matrix) >= shape[-1] else matrix.T
    products = tall.T @ tall
    squares = np.diag(products)
    overlap = np.abs(products - np.diag(squares)).max()
    return {
        "form": form(tensor, shape, dtype),
        "products": np.array([squares.min(), squares.max(), overlap]),
        "signs": np.array([[np.sum(v > 0), len(v)] for v in (np.diag(tall), tall[0], tall[:, 0])]),
        "first": tall[:, 0],
    }


def is_orthogonal_times_the_gain(output: Any, gain: Any, dtype: Any) -> bool:
    room = max(4 * rounding(dtype), 1e-5)
    return np.allclose(output["products"] / (gain or 1) ** 2, [1, 1, 0], rtol=0, atol=room)


def favours_no_sign(output: Any) -> bool:
    """In a uniformly drawn matrix, the signs along the diagonal, a row or a column are fair."""
    return is_likely(output["signs"][:, 0], output["signs"][:, 1], 0.5, 0.5)


CASES = Table(
    [
        routine(
            orthogonal,
            "orthogonal",
            NUMBER,
            vary={
                "gain": [None, 2.5],
                "shape": [(5, 5), (7, 3), (3, 7), (2, 3, 4, 5), (2, 2, 7), (1, 7), (400, 384)],
                "dtype": [None, "float64", "float16", "bfloat16"],
                **COPIES,
            },
            illegal=lambda shape, dtype: dtype is not None and shape != (5, 5),
            random=True,
            properties=[
                has_the_shape,
                has_the_dtype,
                is_orthogonal_times_the_gain,
                favours_no_sign,
            ],
            about=["initializers.Orthogonal"],
            differentiable=False,
        )
    ]
)
