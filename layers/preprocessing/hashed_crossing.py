"""Several features to one bin, by a hash."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case, values

from ._encoding import encode, has_policy, tensor
from ._hashes import cross

BINS = 7


def _x(form: str, dtypes: tuple[str, ...]) -> list[Tensor]:
    return [tensor(form, d, None if d == "string" else values.integers(0, 200)) for d in dtypes]


def _formula(x: list[np.ndarray], output_mode: str) -> np.ndarray:
    bins = np.vectorize(lambda *features: cross(features) % BINS)(*x)
    return encode(bins, output_mode, BINS)


@case(
    x=_x,
    differentiable=False,
    vary={
        "output_mode": ["int", "one_hot"],
        "dtype": [None, "int32"],
        "form": ["column", "flat"],
        "dtypes": [("int64", "int64"), ("string", "string"), ("int64", "int64", "int64")],
    },
    formula=_formula,
    illegal=has_policy,
)
def hashed_crossing(x: list[KerasTensor], output_mode: str, dtype: Any, **_: Any) -> KerasTensor:
    return layers.HashedCrossing(BINS, output_mode=output_mode, dtype=dtype)(tuple(x))
