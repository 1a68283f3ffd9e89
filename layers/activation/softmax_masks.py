"""A mask of each type, which broadcasts against the scores in each position."""

from typing import Any

import keras
import numpy as np
from scipy import special

from conformance import Tensor
from conformance.cases.grid import Table, routine


def _kept(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    kept = rng.random(shape) < 0.6
    kept.flat[0], kept.flat[-1] = True, False
    return kept


def masked(x: Any, mask: Any, axis: Any, dtype: str, mask_shape: Any) -> Any:
    cast = mask.astype(dtype) if isinstance(mask, np.ndarray) else keras.ops.cast(mask, dtype)
    return keras.layers.Softmax(axis)(x, mask=cast)


def _masked(x: Any, mask: Any, axis: Any) -> Any:
    return np.where(mask, special.softmax(np.where(mask, x, -np.inf), axis=axis), 0)


CASES = Table(
    [
        routine(
            masked,
            "softmax_mask",
            {
                "x": Tensor(3, 4, 5),
                "mask": lambda mask_shape: Tensor(*mask_shape, dtype="bool", values=_kept),
            },
            vary={
                "mask_shape": [(3, 4, 5), (1, 4, 5), (3, 1, 5), (3, 4, 1), (4, 5), (4, 1), (5,)],
                "axis": [-1, 1, (1, 2)],
                "dtype": ["bool", "int32", "float32"],
            },
            formula=_masked,
            about=["Softmax"],
        )
    ]
)
