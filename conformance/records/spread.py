"""Measures the spread: how far rounding alone can move an output. Tolerances are made from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import trees
from .observation import Output

# Each move is a seed and a direction. The second mirrors the first, so every element goes both
# ways.
MOVES = ((0, 1), (0, -1), (1, 1))
EPSILONS = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}


def nudged(tree: Any, dtype: str, rng: np.random.Generator, direction: int) -> Any:
    """Moves each float up or down by one ulp of `dtype`. Zeros stay, since they may be masks."""

    def nudge(values: np.ndarray | None) -> np.ndarray | None:
        if values is None or "float" not in values.dtype.name:
            return values
        wide = values.astype("float64")
        _, exponent = np.frexp(wide)
        ulp = np.ldexp(EPSILONS[dtype], exponent - 1) * (wide != 0)
        signs = direction * (rng.integers(0, 2, wide.shape) * 2 - 1)
        return np.asarray(wide + ulp * signs).astype(values.dtype)

    return trees.map_leaves(nudge, tree)


def with_spread(outputs: list[Output], moved: Sequence[list[Output]]) -> list[Output]:
    """Gives each output its spread, the largest distance to the same element of the `moved` runs.

    An element that flips, such as an integer that changes or a new NaN, gets an infinite spread.
    """
    alike = [m for m in moved if [o.values.shape for o in m] == [o.values.shape for o in outputs]]
    result = []
    for index, output in enumerate(outputs):
        spread = np.zeros(output.values.shape, "float32")
        for other in (each[index].values for each in alike):
            spread = np.maximum(spread, distance(output.values, other).astype("float32"))
        result.append(replace(output, spread=np.asarray(spread) if spread.any() else None))
    return result


def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.dtype.kind not in "fc" or second.dtype.kind in "US":
        return np.where(first == second, 0.0, np.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        gap = np.abs(first.astype(np.result_type(first, "float64")) - second)
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(same, 0.0, np.where(np.isfinite(gap), gap, np.inf))


def change(first: Output, second: Output, least: float = 0.0) -> float:
    """The largest finite difference, as a share of the first's scale or of `least`."""
    a, b = first.values, second.values
    if a.shape != b.shape or a.dtype.kind != "f":
        return float(not np.array_equal(a, b))
    finite = np.isfinite(a) & np.isfinite(b)
    scale = np.abs(a)[finite].max(initial=least)
    return float(np.abs(a - b)[finite].max(initial=0) / (scale or 1))
