"""How far an output may lie from its reference. docs/verdicts.md gives the reasons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..cases import variants
from ..cases.case_info import CaseInfo
from .observation import Output
from .spread import EPSILONS


@dataclass(frozen=True)
class Precision:
    floor: float  # The least tolerance, as a share of the output's scale.
    spreads: float  # How many times the spread an error may be.
    cap: float  # A wider tolerance, as a share of the scale, would prove nothing.
    quantum: float = 0.0  # The type's resolution near zero, as an absolute error.
    largest: float = np.inf  # Beyond this, infinity is an honest answer.


PRECISIONS = {
    "float64": Precision(1e-11, 10, 1e-6),  # Only neighbours compute in it.
    "float32": Precision(1e-5, 10, 1e-3, 2.0**-126, 3.4e38 * 0.99),
    "float16": Precision(4 * EPSILONS["float16"], 4, 0.1, 2.0**-22, 65504 * 0.99),
    "bfloat16": Precision(4 * EPSILONS["bfloat16"], 4, 0.3),
}
_TIE_SHARE = 0.05
# This factor turns the spread off. It is not zero, since zero times the infinite spread of an
# element that flips would be NaN.
_NO_SPREAD = 1e-30


@dataclass(frozen=True)
class Tolerance:
    """The tolerance of one output.

    It is measured over all sizes together, since at a small size the output may be one number. A
    tie is an element that rounding moves too far for it to be compared.
    """

    precision: Precision
    scale: float
    spread: float
    steady: bool  # False when too many elements are ties for the rest to prove anything.

    def ties(self, reference: Output) -> np.ndarray:
        return _ties(_magnitudes(reference), _spreads(reference), self.precision, self.scale)

    def allowed(self, reference: Output) -> np.ndarray:
        rule, sizes = self.precision, _magnitudes(reference)
        # An element above the scale gets a wider tolerance, which does not widen that of the
        # others.
        spread = np.maximum(self.spread, _spreads(reference))
        relative = np.maximum(rule.floor * np.maximum(self.scale, sizes), rule.spreads * spread)
        return np.asarray(np.maximum(relative, rule.quantum))


@dataclass(frozen=True)
class Allowance:
    """What a user's model adds to the tolerance of its dtype."""

    floor: float | None = None  # The user's own tolerance, which replaces the measured one.
    resolution: float = 0.0  # In an output that lies between 0 and 1, no smaller error counts.
    longest_resized: int = 0

    @classmethod
    def of(cls, case: CaseInfo) -> "Allowance":
        return cls(case.tolerance, case.resolution, case.longest_resized)


NO_ALLOWANCE = Allowance()


def measure(references: Sequence[Output], dtype: str, more: Allowance = NO_ALLOWANCE) -> Tolerance:
    """Works out the tolerance of one output from its values and spreads at every size."""
    precision, floor, resolution = PRECISIONS[dtype], more.floor, more.resolution
    # A coordinate near n is off by up to n epsilons, and so is the weight that interpolates there.
    coordinates = min(more.longest_resized * EPSILONS["float32"], precision.cap)
    precision = replace(precision, floor=max(precision.floor, coordinates))
    if floor is not None:
        precision = replace(
            precision, floor=floor, spreads=_NO_SPREAD, cap=max(floor, precision.cap)
        )
    elif resolution and all(map(_is_probability, references)):
        precision = replace(precision, quantum=max(precision.quantum, resolution))
    sizes = np.concatenate([_magnitudes(output).ravel() for output in references])
    spreads = np.concatenate([_spreads(output).ravel() for output in references])
    scale = float(sizes.max(initial=0))
    if scale > 1:
        scale = min(scale, max(1.0, 100 * float(np.quantile(sizes[sizes > 0], 0.25))))
    ties = _ties(sizes, spreads, precision, scale)
    spread = float(spreads[~ties & (sizes <= scale)].max(initial=0))
    allowed = max(_TIE_SHARE * sizes.size, min(2, sizes.size // 4))
    return Tolerance(precision, scale, spread, steady=bool(ties.sum() <= allowed))


def share_for_properties(variant: Iterable[str]) -> float:
    """The error that a property of a random output allows, since no spread can be measured."""
    return 2e-4 if variants.compute_dtype(variant) == "float32" else 0.15


def _is_probability(output: Output) -> bool:
    values = output.values
    return values.dtype.kind == "f" and bool(((values >= 0) & (values <= 1)).all())


def _ties(sizes: np.ndarray, spreads: np.ndarray, rule: Precision, scale: float) -> np.ndarray:
    limit = np.maximum(rule.cap * np.maximum(scale, sizes), rule.spreads * rule.quantum)
    return np.asarray(rule.spreads * spreads > limit)


def _magnitudes(output: Output) -> np.ndarray:
    if output.values.dtype.kind in "US":
        return np.ones(output.values.shape)
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        sizes = np.abs(output.values.astype(np.result_type(output.values, "float64")))
    return np.where(np.isfinite(sizes), sizes, 0.0)


def _spreads(output: Output) -> np.ndarray:
    return np.zeros(output.values.shape) if output.spread is None else output.spread
