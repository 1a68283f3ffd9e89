"""The variants that go where random draws never do: who has them, and their values and sizes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import variants
from .grid import Grid, Kind
from .tensors import BATCH, Tensor, is_scalable, merge_dims
from .values import Domain, Draw, Shape, one_of

_LONG = 131  # Past the 128 elements at which many sums and sorts change their method.
_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0]
# Their squares overflow and underflow in float32.
_FACTORS = {"huge": 1e25, "tiny": 1e-25}
# None is a float32, so an op that computes in floats gives itself away. No sign change overflows.
_LIMITS = [sign * size for size in (2**31 - 1, 2**31 - 2, 2**24 + 1, 3) for sign in (1, -1)]


def _sprinkled(domain: Domain, specials: list[float]) -> Domain:
    """Dense in the first row, so that they meet each other. Elsewhere some slices have none."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        share = np.full(shape, 0.15)
        share[:1] = 0.7
        return np.where(rng.random(shape) < share, rng.choice(specials, shape), domain(rng, shape))

    return draw


def _scaled(factor: float) -> Callable[[Domain], Domain]:
    def scaled(domain: Domain) -> Domain:
        if isinstance(domain, Draw):
            return Draw(domain.method, domain.first * factor, domain.second * factor)
        return lambda rng, shape: domain(rng, shape) * factor

    return scaled


# From a tensor's own domain to the one that it has under the variant.
DOMAINS: dict[str, Callable[[Domain], Domain]] = {
    "edges": lambda domain: one_of(_EDGES),
    "infinite": lambda domain: _sprinkled(domain, [np.inf, -np.inf, np.inf, -np.inf, 0.0]),
    "nan": lambda domain: _sprinkled(domain, [np.nan, np.nan, np.nan, 0.0]),
    **{name: _scaled(factor) for name, factor in _FACTORS.items()},
    "limits": lambda domain: one_of(_LIMITS),
}


def dtype_changed_by(name: str) -> str:
    return "int32" if name == "limits" else "float32"


def applies(name: str, grid: Grid, tensors: list[Tensor], ask: Callable[[Any], Any]) -> bool:
    """`ask` gives the value of one of the grid's options for the case."""
    if name in variants.AXES["values"]:
        dtypes = {tensor.dtype for tensor in tensors}
        if dtype_changed_by(name) not in dtypes or "float16" in dtypes:
            return False
    if name in ("empty", "long") and not _resized(name, tensors):
        return False
    if grid.kind is Kind.OP:
        return name in grid.abilities.hard
    if grid.expects.raises or grid.sampling.deep:
        return False
    if name in ("infinite", "nan"):
        return bool(ask(grid.abilities.only_moves))
    if name == "edges":
        return grid.expects.formula is not None and any(map(is_scalable, tensors))
    if name == "empty":
        is_by_row = not (ask(grid.behaviour.mixes_rows) or ask(grid.behaviour.random))
        return is_by_row and BATCH in _resized(name, tensors)
    if name == "static_even":
        return bool(merge_dims(tensors).keys() - {BATCH})
    return name in ("long", "two_policies")


def sizes(
    variant: variants.Variant, rows: list[dict[str, int]], tensors: list[Tensor]
) -> list[dict[str, int]]:
    """The sizes under this variant, given the usual `rows`."""
    if size := variants.on_axis(variant, "size"):
        return [rows[0] | _resized(size, tensors)]
    if "static_even" in variant:
        return [max(rows, key=lambda row: sum(size % 2 == 0 for size in row.values()))]
    if variants.on_axis(variant, "values") or not variant.isdisjoint(variants.OUTSIDE_GRAPHS):
        return [rows[0], rows[-1]]  # Neither depends on size, and the largest has most values.
    return rows


def _resized(variant: str, tensors: list[Tensor]) -> dict[str, int]:
    """The dimension that `empty` or `long` changes, if there is one whose limits allow that."""
    merged = merge_dims(tensors)
    dims = [merged[dim.name] for tensor in tensors for dim in tensor.dims]
    if variant == "long":
        last = [dim for dim in dims if dim.max is None][-1:]
        return {dim.name: -(-_LONG // dim.multiple) * dim.multiple for dim in last}
    return {dim.name: 0 for dim in dims[:1] if variant == "empty" and dim.smallest == 1}
