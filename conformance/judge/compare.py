"""Compares outputs with a reference, and declared shapes with real ones."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..records.observation import Output, Spec
from ..records.spread import distance
from ..records.verdicts import FAILURES, WORST_FIRST, Verdict
from .tolerance import Yardstick, measure


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    detail: str = ""
    output: int | None = None
    share: float = 0.0

    @property
    def differs(self) -> bool:
        return self.verdict in FAILURES


PASS = Comparison("pass")


class Reference:
    """One source's outputs at every size: the formula's, or a backend's."""

    def __init__(
        self,
        name: str,
        rows: Sequence[list[Output] | None],
        dtype: str,
        floor: float | None = None,
        resolution: float = 0.0,
    ) -> None:
        self.name, self.rows, self.dtype = name, rows, dtype
        self._floor, self._resolution = floor, resolution
        self.yardstick = functools.cache(self._yardstick)

    def _yardstick(self, index: int, dtype: str) -> Yardstick:
        outputs = [row[index] for row in self.rows if row and index < len(row)]
        return measure(outputs, dtype, self._floor, self._resolution)

    def yardstick_for(self, index: int, actual: Output) -> Yardstick:
        narrow = actual.dtype if actual.dtype in ("bfloat16", "float16") else "float32"
        return self.yardstick(index, min(self.dtype, narrow))

    def compare(self, row: int, actual: list[Output]) -> Comparison:
        expected = self.rows[row]
        assert expected is not None
        return self.compare_with(expected, actual)

    def compare_with(self, expected: list[Output], actual: list[Output]) -> Comparison:
        if (shapes := compare_shapes(actual, expected)).differs:
            return shapes
        found = [
            _compare_one(got, want, index, self.yardstick_for(index, got))
            for index, (got, want) in enumerate(zip(actual, expected, strict=True))
        ]
        return min(found, key=lambda c: (WORST_FIRST.index(c.verdict), -c.share), default=PASS)


def compare_shapes(actual: list[Output], expected: list[Output]) -> Comparison:
    if [o.place for o in actual] != [o.place for o in expected]:
        return Comparison("wrong_shape", f"outputs {_places(actual)}, not {_places(expected)}")
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if got.values.shape != want.values.shape:
            detail = f"output{got.place} has shape {got.values.shape}, not {want.values.shape}"
            return Comparison("wrong_shape", detail, index)
    return PASS


def excess(actual: Output, expected: Output, yardstick: Yardstick) -> np.ndarray:
    """Each element's error as a share of its tolerance; zero for those that are left out."""
    want, got = expected.values, actual.values
    if got.dtype.kind in "fc" and want.dtype.kind not in "US":
        want = want.astype(np.result_type(want, "float64"))
        error = distance(want, got)
        overflows = (
            (np.abs(want) > yardstick.precision.largest)
            & np.isinf(got)
            & ((got.real > 0) == (want.real > 0))
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.where((error == 0) | overflows, 0.0, error / yardstick.tolerance(expected))
    else:
        shares = distance(got, want)
    return np.where(yardstick.ties(expected), 0.0, shares)


def _compare_one(actual: Output, expected: Output, index: int, yardstick: Yardstick) -> Comparison:
    name = f"output{actual.place} " if actual.place else ""
    shares = excess(actual, expected, yardstick)
    share = float(shares.max(initial=0))
    if share > 1:
        worst = np.unravel_index(shares.argmax(), shares.shape)
        got, want = actual.values[worst], expected.values[worst]
        if np.isfinite(share):
            tolerance = float(yardstick.tolerance(expected)[worst])
            how = f"error {share * tolerance:.2g}, tolerance {tolerance:.2g}"
        else:
            how = f"{_short(got)} for {_short(want)}"
        detail = f"{name}{how}, {int((shares > 1).sum())} of {shares.size} values"
        return Comparison("wrong_value", detail, index, share)
    if not yardstick.steady:
        detail = f"{name or 'the output '}moves too much under rounding to be compared"
        return Comparison("inconclusive", detail, index)
    return Comparison("pass", share=share)


def same_dtype(first: str, second: str, backend: str) -> bool:
    """JAX documents that it narrows 64-bit types unless told otherwise."""
    if backend == "jax":
        first, second = first.replace("t64", "t32"), second.replace("t64", "t32")
    return first == second


def compare_dtypes(actual: list[Output], expected: list[Output], backend: str) -> Comparison:
    for index, (got, want) in enumerate(zip(actual, expected, strict=False)):
        if not same_dtype(got.dtype, want.dtype, backend):
            return Comparison(
                "wrong_dtype", f"output{got.place} is {got.dtype}, not {want.dtype}", index
            )
    return PASS


def compare_declared(declared: list[Spec], real: list[Output], backend: str | None) -> Comparison:
    """Without a backend, dtypes are not compared."""
    places = [spec.place for spec in declared]
    if len(declared) != len(real) or (any(places) and places != [o.place for o in real]):
        return Comparison("wrong_inference", f"declares {_places(declared)}; real {_places(real)}")
    for index, (spec, output) in enumerate(zip(declared, real, strict=True)):
        name, shape = f"output{output.place}", output.values.shape
        if spec.shape is None:
            return Comparison("wrong_inference", f"{name} declares no rank; real {shape}", index)
        pairs = zip(spec.shape, shape, strict=False)
        if len(spec.shape) != len(shape) or any(size not in (None, real) for size, real in pairs):
            return Comparison(
                "wrong_inference", f"{name} declares {spec.shape}; real {shape}", index
            )
        if backend and not same_dtype(spec.dtype or "no dtype", output.dtype, backend):
            detail = f"{name} declares {spec.dtype or 'no dtype'}; real {output.dtype}"
            return Comparison("wrong_inference", detail, index)
    return PASS


def _places(outputs: Sequence[Output | Spec]) -> str:
    return "(" + ", ".join(output.place or "one tensor" for output in outputs) + ")"


def _short(value: np.generic) -> str:
    return f"{value:.4g}" if isinstance(value, np.floating) else repr(value.item())
