"""Integers or strings to bins, by a hash."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case, values

from ._encoding import MODES, encode, has_policy, tensor
from ._hashes import bucket

# The first of each is the mask value.
TOKENS: dict[str, list[Any]] = {
    "int32": [0, 1, 7, -3, 42, 1138],
    "string": ["", "A", "bee", "wasp", "émeu"],
}
BINS = 6


def _formula(x: np.ndarray, dtype: str, masked: bool, salt: Any, output_mode: str) -> np.ndarray:
    bins = np.vectorize(lambda token: masked + bucket(token, BINS - masked, salt))(x)
    return encode(np.where(masked & (x == TOKENS[dtype][0]), 0, bins), output_mode, BINS)


@case(
    x=lambda form, dtype: tensor(form, dtype, values.one_of(TOKENS[dtype])),
    differentiable=False,
    vary={
        "output_mode": MODES,
        "form": ["rows", "column"],
        "dtype": list(TOKENS),
        "masked": [False, True],
        "salt": [None, 133, (133, 137)],
    },
    formula=_formula,
    illegal=has_policy,
)
def hashing(x: KerasTensor, form: str, dtype: str, masked: bool, **args: Any) -> KerasTensor:
    return layers.Hashing(BINS, mask_value=TOKENS[dtype][0] if masked else None, **args)(x)
