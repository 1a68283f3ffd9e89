"""Compares outputs with a reference, and declared shapes with real ones."""

import functools
from collections.abc import Sequence

import numpy as np

from ..records.differences import Difference, WrongDtype, WrongShape, WrongStructure, WrongValues
from ..records.observation import Output, Spec
from ..records.spread import distance
from ..records.tolerance import NO_ALLOWANCE, Allowance, Tolerance, measure
from ..records.verdicts import WORST_FIRST, Comparison

PASS = Comparison("pass")


class Reference:
    """The expected outputs at every size, from the formula or from one backend."""

    def __init__(
        self,
        name: str,
        rows: Sequence[list[Output] | None],
        dtype: str,
        allowance: Allowance = NO_ALLOWANCE,
    ) -> None:
        self.name, self.rows, self.dtype = name, rows, dtype
        self.allowance = allowance
        self.tolerance_for = functools.cache(self._tolerance)

    def _tolerance(self, index: int) -> Tolerance:
        """It goes by the case's precision. The dtype of what is judged has no say."""
        outputs = [row[index] for row in self.rows if row and index < len(row)]
        return measure(outputs, self.dtype, self.allowance)

    @functools.cached_property
    def _has_spread(self) -> bool:
        return any(output.spread is not None for row in self.rows for output in row or ())

    def compare(self, row: int, actual: list[Output]) -> Comparison:
        expected = self.rows[row]
        assert expected is not None
        return self.compare_with(expected, actual)

    def compare_with(self, expected: list[Output], actual: list[Output]) -> Comparison:
        if (shapes := compare_shapes(actual, expected)).differs:
            return shapes
        if all(map(_is_steady_copy, actual, expected)) and not self._has_spread:
            return PASS
        found = [
            _compare_one(got, want, index, self.tolerance_for(index))
            for index, (got, want) in enumerate(zip(actual, expected, strict=True))
        ]
        return min(found, key=lambda c: (WORST_FIRST.index(c.verdict), -c.share), default=PASS)


def _is_steady_copy(actual: Output, expected: Output) -> bool:
    """Most copies give the very same bytes, and then no tolerance need be worked out."""
    got, want = actual.values, expected.values
    return got.dtype == want.dtype and got.tobytes() == want.tobytes()


def compare_shapes(actual: list[Output], expected: list[Output]) -> Comparison:
    if _places(actual) != _places(expected):
        return Comparison("wrong_shape", WrongStructure(_places(actual), _places(expected)))
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if got.values.shape != want.values.shape:
            difference = WrongShape(got.place, got.values.shape, want.values.shape)
            return Comparison("wrong_shape", difference, index)
    return PASS


def excess(actual: Output, expected: Output, tolerance: Tolerance) -> np.ndarray:
    """Each element's error as a share of its tolerance. It is zero for ties, which are left out."""
    want, got = expected.values, actual.values
    if got.dtype.kind in "fc" and want.dtype.kind not in "US":
        want = want.astype(np.result_type(want, "float64"))
        error = distance(want, got)
        overflows = (
            (np.abs(want) > tolerance.precision.largest)
            & np.isinf(got)
            & ((got.real > 0) == (want.real > 0))
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.where((error == 0) | overflows, 0.0, error / tolerance.allowed(expected))
    else:
        shares = distance(got, want)
    return np.where(tolerance.ties(expected), 0.0, shares)


def _compare_one(actual: Output, expected: Output, index: int, tolerance: Tolerance) -> Comparison:
    shares = excess(actual, expected, tolerance)
    share = float(shares.max(initial=0))
    if share > 1:
        worst = np.unravel_index(shares.argmax(), shares.shape)
        limit = float(tolerance.allowed(expected)[worst]) if np.isfinite(share) else None
        difference = WrongValues(
            actual.place,
            wrong=int((shares > 1).sum()),
            total=shares.size,
            actual=_short(actual.values[worst]),
            expected=_short(expected.values[worst]),
            error=limit and share * limit,
            tolerance=limit,
        )
        return Comparison("wrong_value", difference, index, share)
    if not tolerance.steady:
        name = f"output{actual.place}" if actual.place else "the output"
        reason = f"{name} moves too much under rounding to be compared"
        return Comparison("inconclusive", output=index, reason=reason)
    return Comparison("pass", share=share)


def same_dtype(first: str, second: str, backend: str) -> bool:
    """On JAX, 64 bits count as 32, since JAX documents that it narrows them by default."""
    if backend == "jax":
        first, second = first.replace("t64", "t32"), second.replace("t64", "t32")
    return first == second


def compare_dtypes(actual: list[Output], expected: list[Output], backend: str) -> Comparison:
    for index, (got, want) in enumerate(zip(actual, expected, strict=False)):
        if not same_dtype(got.dtype, want.dtype, backend):
            return Comparison("wrong_dtype", WrongDtype(got.place, got.dtype, want.dtype), index)
    return PASS


def compare_declared(declared: list[Spec], real: list[Output], backend: str | None) -> Comparison:
    """Checks declared shapes against real outputs, and dtypes too if a backend is given."""
    places = _places(declared)
    if len(declared) != len(real) or (any(places) and places != _places(real)):
        return Comparison("wrong_inference", WrongStructure(_places(real), places))
    for index, (spec, output) in enumerate(zip(declared, real, strict=True)):
        if difference := _false_claim(spec, output, backend):
            return Comparison("wrong_inference", difference, index)
    return PASS


def _false_claim(spec: Spec, output: Output, backend: str | None) -> Difference | None:
    shape, dtype = output.values.shape, spec.dtype or "no dtype"
    if (
        spec.shape is None
        or len(spec.shape) != len(shape)
        or any(size not in (None, real) for size, real in zip(spec.shape, shape, strict=True))
    ):
        return WrongShape(output.place, shape, spec.shape)
    if backend and not same_dtype(dtype, output.dtype, backend):
        return WrongDtype(output.place, output.dtype, dtype)
    return None


def _places(outputs: Sequence[Output | Spec]) -> tuple[str, ...]:
    return tuple(output.place for output in outputs)


def _short(value: np.generic) -> str:
    return f"{value:.4g}" if isinstance(value, np.floating) else repr(value.item())
