"""What the gradients should be, by float64 differences of a case's formula."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import trees
from conformance.paths import Formula
from conformance.records.observation import Output

from ._gradients import pattern

# A step is a few ulps of float32, so the gap between the two sides is what rounding can do.
_STEP = 2.0**-22
_LEAST_SIZE = 0.1  # A smaller element takes the step of this one, or float64 would round too much.
_KINK = 1e-4  # One-sided slopes that differ by this share leave the gradient a free choice.
_ENOUGH = 32  # The elements of an input are measured until this many have had a slope.

# How far the weighted sum moves when one element takes a step, and the size of what moved.
Rise = Callable[[int, float], tuple[float, float]]


def expected_gradients(formula: Formula, inputs: Any) -> list[Output] | None:
    """The outputs of `differentiate`. An element that may hold anything has an infinite spread."""
    flat = trees.flatten(inputs)
    unmoved = formula(inputs)
    # A formula that an argument has made compute in float32 cannot resolve such short steps.
    if unmoved is None or any(each.dtype in ("float32", "complex64") for each in unmoved):
        return None
    weights = np.concatenate(
        [pattern(each.values.shape, turn).ravel() for turn, each in enumerate(unmoved)]
    )
    start = _joined(unmoved)

    def rise_of(index: int) -> Rise:
        def rise(place: int, step: float) -> tuple[float, float]:
            values = flat[index].astype("float64")
            values.flat[place] += step
            moved = _joined(
                formula(trees.pack(inputs, [*flat[:index], values, *flat[index + 1 :]]))
            )
            if moved.shape != start.shape:
                return np.nan, np.nan
            changed = moved != start
            return (moved - start)[changed] @ weights[changed], np.abs(start[changed]).sum()

        return rise

    with np.errstate(all="ignore"):
        measured = [_measure(a, rise_of(i)) for i, a in enumerate(flat) if a.dtype == "float32"]
        slopes, gaps, noise, bounded = np.concatenate(measured, axis=1)
        scale = np.abs(slopes[gaps <= _KINK * np.abs(slopes)]).max(initial=0)
        smooth = gaps <= _KINK * np.maximum(np.abs(slopes), scale)
    spread = np.where(smooth, gaps + noise, np.inf)
    return [
        Output("['finite']", "bool", np.ones(slopes.shape, bool), np.where(bounded, 0, np.inf)),
        Output("['gradients']", "float64", np.where(smooth, slopes, 0), spread),
    ]


def _joined(outputs: list[Output] | None) -> np.ndarray:
    """The values as `weighted_sum` counts them."""
    parts = [np.zeros(0)]
    for values in (each.values.ravel() for each in outputs or []):
        counts = values.dtype.kind in "fc"
        parts.append(values.real + 2 * values.imag if counts else np.zeros(values.size))
    return np.concatenate(parts)


def _measure(values: np.ndarray, rise: Rise) -> np.ndarray:
    """Four rows, with a column for each element.

    They hold the slope, the gap between the one-sided slopes, the rounding of float64, and whether
    the gradient must be finite. The first three are NaN for an element that is not measured.
    """
    rows = np.full((4, values.size), np.nan)
    waiting = list(np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(values))))
    rows[3], sloping = np.isfinite(values.ravel()), 0
    while waiting and sloping < _ENOUGH:
        place = waiting.pop()
        step = _STEP * max(abs(float(values.flat[place])), _LEAST_SIZE)
        # With equal steps, the two sides of a jump such as that of `sign` would agree.
        (up, size), (down, _) = rise(place, step), rise(place, -2 * step)
        right, left = up / step, down / (-2 * step)
        slope, gap = (2 * right + left) / 3, abs(right - left)
        steeper = (up, step) if abs(right) > abs(left) else (down, -2 * step)
        bounded = gap <= _KINK * max(abs(slope), 1) or (
            np.isfinite(gap) and not _is_vertical(rise, place, *steeper)
        )
        rows[:, place] = slope, gap, np.finfo("float64").eps * size / step, bounded
        sloping += gap < _KINK * abs(slope)
        if not bounded:  # The same may hold for an element that is never measured.
            rows[3, waiting] = False
    return rows


def _is_vertical(rise: Rise, place: int, height: float, step: float) -> bool:
    """Whether the slope is truly infinite, as that of a square root is at zero.

    A sixteenth of the step rises a sixteenth as far beside a kink, and no less far across a jump.
    """
    return bool(0.1 < abs(rise(place, step / 16)[0] / height) < 0.9)
