"""The checks of a cell that returned outputs, at one choice of sizes."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..cases.grid import Kind
from ..paths import reference_of
from ..records.differences import Undeclared, WrongDtype
from ..records.observation import Call, Observation, Output, Pair
from ..records.verdicts import FORMULA, Check, Comparison, Verdict
from .compare import Reference, compare_declared, compare_dtypes, compare_shapes, excess, same_dtype
from .example_rows import for_other_sizes
from .vote import CheckResult, Vote

_MOST_ROUNDING = 1e-4  # Of the largest slope.
_LEAST_SLOPE = 1e-15  # Differences of a formula in float64 can give 0 for a smaller one.


@dataclass(frozen=True)
class CellAtSizes:
    vote: Vote
    backend: str
    seen: Observation
    row: int  # The index of the sizes, among the case's.
    call: Call

    @property
    def outputs(self) -> list[Output]:
        assert self.call.outputs is not None
        return self.call.outputs

    @property
    def blocked(self) -> CheckResult:
        return _no_evidence(f"blocked by {reference_of(self.backend)}, which gives no output")


def _stated(check: Check, verdict: Verdict, reason: str, *references: str) -> CheckResult:
    return CheckResult(check, Comparison(verdict, reason=reason), references)


def _no_evidence(reason: str, *references: str) -> CheckResult:
    return _stated("evidence", "inconclusive", reason, *references)


_NO_WITNESS = _no_evidence("there is no formula, and no other backend has a vote")


def check_reference(cell: CellAtSizes) -> Iterator[CheckResult]:
    call, own = cell.call, cell.vote.backends[cell.backend]
    decided = cell.vote.decide(cell.row, cell.outputs, cell.backend)
    # Random values have no right answer. Their shape, properties and seed are the evidence.
    if decided or not (cell.vote.case.random and call.properties):
        yield decided or _NO_WITNESS
    if call.stated and (stated := compare_declared(call.stated, cell.outputs, None)).differs:
        yield CheckResult("stated_shape", replace(stated, verdict="wrong_shape"))
    for law in call.laws:
        # Only the model's own outputs have a measured tolerance, so they stand as the reference.
        if (comparison := own.compare(cell.row, law.outputs)).differs:
            yield CheckResult("law", comparison, (law.source,))
    for name, holds in call.properties.items():
        if not holds:
            yield _stated("property", "wrong_value", f"{name} is false", name)
    yield from _dtype_vote(cell)
    if cell.vote.case.kind is Kind.ROUTINE:
        yield from itertools.islice(_stated_precision(cell), 1)
    yield from _side_effects(cell)


def _stated_precision(cell: CellAtSizes) -> Iterator[CheckResult]:
    """Keras infers no dtype for a routine, so its floats are held to what the case states."""
    case = cell.vote.case
    asks_for_64_bits = "64" in f"{case.args} {case.dtypes}"
    for index, output in enumerate(cell.outputs):
        is_narrow = output.dtype.endswith("float16") and output.dtype != case.compute_dtype
        is_wide = output.dtype == "float64" and output.is_tensor and not asks_for_64_bits
        if is_narrow or is_wide:
            difference = WrongDtype(output.place, output.dtype, case.compute_dtype)
            found = Comparison("wrong_dtype", difference, index)
            yield CheckResult("dtype", found, ("the case's precision",))


def _dtype_vote(cell: CellAtSizes) -> Iterator[CheckResult]:
    """Only backends that give the dtype they infer have a vote. `check_inference` has the rest."""

    def honest(backend: str) -> list[Output] | None:
        outputs = cell.vote.backends[backend].rows[cell.row]
        pairs = zip(cell.vote.seen[backend].declared or [], outputs or [], strict=False)
        return (
            outputs if all(same_dtype(s.dtype or "", o.dtype, backend) for s, o in pairs) else None
        )

    voters = {backend: outputs for backend in cell.vote.backends if (outputs := honest(backend))}
    # Keras leaves the width of an integer to the backend, so all are compared by JAX's lax rule.
    found = {b: compare_dtypes(cell.outputs, outputs, "jax") for b, outputs in voters.items()}
    rivals = [backend for backend, comparison in found.items() if comparison.differs]
    allies = len(voters) - len(rivals)
    if truth := cell.vote.case.reference:
        rivals, allies = [backend for backend in rivals if backend == truth], 0
    if cell.backend not in voters or not rivals:
        return
    # A known fault is no evidence against a backend that has none.
    if not cell.vote.has_known_dtype_fault(cell.backend, cell.row):
        rivals = [b for b in rivals if not cell.vote.has_known_dtype_fault(b, cell.row)]
    if len(rivals) >= allies:
        names = tuple(cell.vote.backends[backend].name for backend in rivals)
        yield CheckResult("dtype", found[rivals[0]], names, tie=len(rivals) == allies)


def check_inference(cell: CellAtSizes) -> Iterator[CheckResult]:
    vote = cell.vote
    own = vote.backends[cell.backend]
    others = [vote.backends[backend] for backend in vote.voters(cell.row)]
    real = next((r for r in (own, vote.formula, *others) if r.rows[cell.row] is not None), None)
    if real is None:
        yield cell.blocked
        return
    backend = cell.backend if real is own else None
    checks: tuple[Check, ...] = ("inference", "static_inference")
    for check, declared in zip(checks, (cell.seen.declared, cell.call.inferred), strict=True):
        if declared is not None:
            comparison = compare_declared(declared, real.rows[cell.row] or [], backend)
            yield CheckResult(check, comparison, (real.name,))
            if comparison.differs:
                return


def check_copy(cell: CellAtSizes, reference_is_wrong: bool) -> Iterator[CheckResult]:
    own = cell.vote.backends[cell.backend]
    expected = own.rows[cell.row]
    if expected is None:
        found = cell.vote.decide(cell.row, cell.outputs, None) or cell.blocked
        yield cell.blocked if cell.vote.case.has_many_answers else found
    elif cell.vote.case.has_many_answers:
        yield from _by_properties(cell, expected)
    else:
        measure = for_other_sizes(own, cell.seen)
        found = CheckResult("outputs", measure.compare(cell.row, cell.outputs), (own.name,), own)
        if reference_is_wrong and found.comparison.verdict != "pass":
            if cell.vote.case.random:  # No other backend draws the same numbers.
                found = _no_evidence(f"{own.name} is wrong", own.name)
            else:  # It may differ from a wrong reference by being right.
                truth = cell.vote.decide(cell.row, cell.outputs, None)
                found = truth if truth and not truth.comparison.differs else found
        yield _with_culprit(cell, found)
        if found.comparison.verdict != "wrong_shape":
            dtypes = compare_dtypes(cell.outputs, expected, cell.backend)
            yield CheckResult("dtype", dtypes, (own.name,))
    if cell.seen.declared is not None:
        declared = compare_declared(cell.seen.declared, cell.outputs, cell.backend)
        yield CheckResult("declaration", declared)
    if extras := cell.call.extras:
        if extras.false_claims:
            yield _stated("graph", "wrong_inference", extras.false_claims[0])
        elif extras.undeclared:
            gap = Undeclared(extras.undeclared[0])
            yield CheckResult("graph", Comparison("wrong_inference", gap))
        yield from (_stated("weights", "wrong_value", each) for each in extras.lost_weights[:1])
    yield from _side_effects(cell)


def _by_properties(cell: CellAtSizes, expected: list[Output]) -> Iterator[CheckResult]:
    """A property that the model itself lacks is not held against its export."""
    own = cell.vote.backends[cell.backend]
    shapes = compare_shapes(cell.outputs, expected)
    yield CheckResult("outputs", shapes, (own.name,), own)
    if shapes.differs:
        return
    original = cell.vote.seen[cell.backend].calls[cell.row].properties
    for name, holds in cell.call.properties.items():
        if not holds and original.get(name, True):
            yield _stated("property", "wrong_value", f"{name} is false", name)
    yield CheckResult("dtype", compare_dtypes(cell.outputs, expected, cell.backend), (own.name,))


def _with_culprit(cell: CellAtSizes, found: CheckResult) -> CheckResult:
    plain = cell.call.extras and cell.call.extras.unoptimised
    if not (plain and found.reference and found.comparison.differs):
        return found
    still_wrong = found.reference.compare(cell.row, plain).differs
    return replace(found, culprit="exporter" if still_wrong else "runtime")


def check_gradients(cell: CellAtSizes) -> Iterator[CheckResult]:
    """The backends' vote is evidence enough, and so is the first pair: finite differences."""
    majority = cell.vote.decide(cell.row, cell.outputs, cell.backend)
    if majority and majority.reference is cell.vote.formula:
        yield _by_slopes_of_formula(cell, majority)
        return
    pairs = list(map(_check_pair, cell.call.extras.pairs if cell.call.extras else []))
    found = [majority, *pairs] if majority else pairs
    on_gradients = found[: 1 + bool(majority)]
    # In a tie, a backend is cleared if finite differences bear it out and refute its rival.
    borne_out = pairs and pairs[0].comparison.verdict == "pass"
    if majority and majority.tie and borne_out and _rival_fails(cell):
        found = pairs
    if any(each.comparison.verdict != "inconclusive" for each in on_gradients):
        found = [each for each in found if each.comparison.verdict != "inconclusive"]
    if not cell.outputs[-1].values.any() and not any(each.comparison.differs for each in found):
        found = [_no_evidence("every gradient is zero")]
    yield from found or [_NO_WITNESS]


def _by_slopes_of_formula(cell: CellAtSizes, found: CheckResult) -> CheckResult:
    """Any number of elements may lie on kinks, provided that another has a slope to compare."""
    *others, slopes = cell.vote.formula.rows[cell.row] or []
    gradients = cell.outputs[-1]
    if not slopes.values.any() and (np.abs(gradients.values) < _LEAST_SLOPE).all():
        return _no_evidence("every gradient is zero")
    if gradients.spread is not None and slopes.spread is not None:
        # A derivative can round worse than its formula, as that of `sinc` does near zero. A jump
        # in the gradient is no rounding, and excuses nothing.
        is_rounding = gradients.spread < _MOST_ROUNDING * np.abs(slopes.values).max(initial=0)
        own = np.where(is_rounding, gradients.spread, 0)
        slopes = replace(slopes, spread=np.maximum(slopes.spread, own))
    reference = Reference(FORMULA, [[*others, slopes]], cell.vote.formula.dtype)
    if (comparison := reference.compare(0, cell.outputs)).differs:
        return replace(found, comparison=comparison)
    tolerance = reference.tolerance_for(len(others))
    if not np.any(~tolerance.ties(slopes) & (np.abs(slopes.values) > tolerance.allowed(slopes))):
        return _no_evidence("every gradient is zero")
    share = float(excess(gradients, slopes, tolerance).max())
    return replace(found, comparison=Comparison("pass", share=share))


def _check_pair(pair: Pair) -> CheckResult:
    reference = Reference(pair.source, [pair.expected], pair.precision)
    return CheckResult("pair", reference.compare(0, pair.actual), (pair.source,), reference)


def _rival_fails(cell: CellAtSizes) -> bool:
    return any(
        _check_pair(pair).comparison.differs
        for seen in cell.vote.seen.values()
        for call in seen.calls
        for pair in (call.extras.pairs[:1] if call.extras else [])
    )


def _side_effects(cell: CellAtSizes) -> Iterator[CheckResult]:
    for what in cell.call.changed:
        yield _stated("side_effect", "wrong_value", f"the call changed {what}")
