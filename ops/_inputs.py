"""The tensors that ops are given. `input` is their dtype, and is varied like an argument."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from conformance import Dim, Tensor, values
from conformance.cases.values import Domain

FLOATS = {"input": ["float32", "float16"]}
NUMBERS = {"input": ["float32", "int32", "float16"]}
ANY_DTYPE = {"input": ["float32", "int32", "float16", "bool"]}
INTEGERS = {"input": ["int32", "uint8"]}
AXIS = {"axis": [None, 0, 1, -1]}
AXES = {"axis": [None, 1, -1, (0, 2), (-1, 1)]}
ONE_AXIS = {"axis": [-1, 0, 1, -2]}
KEEPDIMS = {"keepdims": [False, True]}
CUBE = ("batch", "steps", 4)
_BY_RANK = {1: ("steps",), 2: ("batch", "steps"), 3: CUBE, 4: ("batch", "steps", 4, "width")}


@dataclass(frozen=True)
class Values:
    floats: Domain
    integers: Domain = values.integers(-6, 7)  # noqa: RUF009

    def tensor(self, *axes: Any, dtype: str = "float32") -> Tensor:
        if dtype == "bool":
            return Tensor(*axes, dtype=dtype, values=values.integers(0, 2))
        if dtype == "uint8":
            return Tensor(*axes, dtype=dtype, values=values.integers(0, 256))
        if dtype == "complex64":
            return Tensor(*axes, dtype=dtype, values=_complex)
        return Tensor(*axes, dtype=dtype, values=self.integers if "int" in dtype else self.floats)

    def __call__(self, *axes: Any) -> Callable[..., Tensor]:
        """An input with these axes, or else with the case's `rank`."""
        return lambda input="float32", rank=3: self.tensor(*axes or _BY_RANK[rank], dtype=input)


def _complex(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.normal(size=shape) + 1j * rng.normal(size=shape) * rng.integers(0, 2, shape)


def _dealt(choices: list[float]) -> Domain:
    """Each choice equally often, so that not even a short row is all zeros by chance."""
    return lambda rng, shape: rng.permutation(
        np.resize(rng.permutation(choices), math.prod(shape))
    ).reshape(shape)


def _with_gaps(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """NaN in every fifth place along each axis, but never all along an axis."""
    places = np.indices(shape)
    gaps = (places.sum(0) % 5 == 3) & (places > 0).all(0)
    return np.where(gaps, np.nan, rng.uniform(0.7, 1.4, shape))


signed = Values(values.normal(0, 2))
positive = Values(values.uniform(0.1, 4), values.integers(1, 7))
unit = Values(values.uniform(-0.95, 0.95))
above_one = Values(values.uniform(1.1, 6), values.integers(2, 7))
near_one = Values(values.uniform(0.7, 1.4), values.one_of([1] * 12 + [-1] * 3 + [2]))
nonzero = Values(values.one_of([-3.3, -1.7, -0.6, 0.7, 1.3, 2.9]), values.one_of([-4, -3, 2, 5]))
halves = Values(
    values.one_of([n / 2 for n in range(-6, 7)]), values.integers(-3, 4)
)  # With ties and zeros.
special = Values(values.one_of([np.nan, np.inf, -np.inf, 0.0, -1.5, 2.0]))
with_gaps = Values(_with_gaps, values.integers(-40, 41))
truths = Values(_dealt([0, 0, -1.5, 0.25]), _dealt([0, 0, -2, 1]))


def at_least(size: int, name: str = "steps") -> Dim:
    return Dim(name, min=size)


def indices(*axes: Any, below: int, least: int = 0) -> Tensor:
    return Tensor(*axes, dtype="int32", values=values.integers(least, below))


def several(*inputs: Any) -> Callable[..., list[Tensor]]:
    """Each is a tensor, or an input that takes the case's dtype."""
    return lambda input="float32", rank=3: [
        each(input, rank) if callable(each) else each for each in inputs
    ]
