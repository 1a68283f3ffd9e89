"""Symbolic dimensions and the tensors made of them."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

from .values import Domain, Draw, integers, mask, normal, one_of

Sizes = Mapping[str, int]
BATCH = "batch"


@dataclass(frozen=True)
class Dim:
    """A named dimension, which is `None` to Keras. One name is one size, across inputs too."""

    name: str
    min: int = 1
    max: int | None = None
    multiple: int = 1

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise ValueError(f"a dimension's name must be an identifier, not {self.name!r}")
        if self.min < 1 or self.multiple < 1:
            raise ValueError(f"dimension '{self.name}': min and multiple must be at least 1")
        if not self.allows(self.smallest):
            raise ValueError(f"dimension '{self.name}' has no legal size: raise its max")

    @property
    def smallest(self) -> int:
        return -(-self.min // self.multiple) * self.multiple

    def allows(self, size: int) -> bool:
        return self.min <= size <= (size if self.max is None else self.max) and (
            size % self.multiple == 0
        )


@dataclass(frozen=True, init=False)
class Tensor:
    """An input: its axes (a number, a name or a `Dim`), its dtype and its values."""

    axes: tuple[int | Dim, ...]
    dtype: str
    values: Domain

    def __init__(
        self, *axes: int | str | Dim, dtype: str = "float32", values: Domain | None = None
    ) -> None:
        for axis in axes:
            if not isinstance(axis, int | str | Dim):
                raise TypeError(f"an axis is a number, a name or a Dim, not {axis!r}")
        object.__setattr__(self, "axes", tuple(Dim(a) if isinstance(a, str) else a for a in axes))
        object.__setattr__(self, "dtype", dtype)
        object.__setattr__(self, "values", values or _default_values(dtype))

    @property
    def dims(self) -> list[Dim]:
        return [axis for axis in self.axes if isinstance(axis, Dim)]

    @property
    def symbolic_shape(self) -> tuple[int | None, ...]:
        return tuple(None if isinstance(axis, Dim) else axis for axis in self.axes)

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(sizes[axis.name] if isinstance(axis, Dim) else axis for axis in self.axes)

    def without_values(self) -> "Tensor":
        """Drops the domain, which may be a lambda, so that the tensor can be pickled."""
        return Tensor(*self.axes, dtype=self.dtype, values=normal())

    def with_axes(self, axes: list[int | Dim]) -> "Tensor":
        return Tensor(*axes, dtype=self.dtype, values=self.values)


def merge_dims(tensors: list[Tensor]) -> dict[str, Dim]:
    """Returns one `Dim` for each name, which keeps the limits of every use of that name."""
    merged: dict[str, Dim] = {}
    for dim in (dim for tensor in tensors for dim in tensor.dims):
        if (seen := merged.setdefault(dim.name, dim)) == dim:
            continue
        maxima = [limit for limit in (seen.max, dim.max) if limit is not None]
        merged[dim.name] = dataclasses.replace(
            dim,
            min=max(seen.min, dim.min),
            max=min(maxima, default=None),
            multiple=math.lcm(seen.multiple, dim.multiple),
        )
    return merged


def is_scalable(tensor: Tensor) -> bool:
    return isinstance(tensor.values, Draw) and tensor.values.method == "normal"


def _default_values(dtype: str) -> Domain:
    if dtype == "bool":
        return mask()
    if dtype == "string":
        return one_of(["ant", "bee", "cat", "dog", ""])
    return integers(0, 5) if "int" in dtype else normal()
