"""Small inputs, whose values suit every dtype."""

import math
from typing import Any

import numpy as np

from conformance import Tensor, values


def dealt(*axes: Any, of: Any, dtype: str = "int32") -> Tensor:
    """Each value equally often, so that every one of them occurs."""
    return Tensor(
        *axes,
        dtype=dtype,
        values=lambda rng, shape: rng.permutation(np.resize(of, math.prod(shape))).reshape(shape),
    )


def given(constant: Any, dtype: str = "int32") -> Tensor:
    return Tensor(*np.shape(constant), dtype=dtype, values=lambda rng, shape: np.array(constant))


def flags(*axes: Any) -> Tensor:
    return dealt(*axes, of=[1, 0], dtype="bool")


def numbers(*axes: Any, dtype: str = "float32") -> Tensor:
    if dtype == "bool":
        return flags(*axes)
    if "int" in dtype:
        return dealt(*axes, of=[3, 1, 2, 5, 0] if "u" in dtype else [3, -1, 2, -5, 0], dtype=dtype)
    return Tensor(*axes, dtype=dtype, values=values.normal(0, 2))


def positives(*axes: Any, dtype: str = "float32") -> Tensor:
    if "float" in dtype:
        return Tensor(*axes, dtype=dtype, values=values.uniform(0.5, 2))
    return dealt(*axes, of=[3, 1, 2, 5], dtype=dtype)
