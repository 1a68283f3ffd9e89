"""Adds to a reference cell what the judge needs: the formula, the laws and the spread."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import trees
from ..cases.case_info import CaseInfo, describe
from ..cases.grid import Kind
from ..cases.tensors import BATCH
from ..records.error_text import headline
from ..records.observation import Call, Expectation, Failure, Observation, Output
from ..records.spread import MOVES, nudged, with_spread
from ..records.tolerance import PRECISIONS
from . import build, formulas, laws
from .attempt import attempt
from .seeded_model import SeededModel
from .to_numpy import to_outputs, to_specs

# Several other inputs are tried, since an output such as the largest of a few small integers is
# often the same by chance.
_OTHER_DRAWS = range(1, 9)
_MOST_DRAWS = 200  # A layer that acts one time in seven stays idle so long once in 10^13 runs.
_ACTS = "draws_anew_in_training"


def complete(seeded: SeededModel, seen: Observation, *, measures: bool = True) -> Observation:
    """Without `measures`, a spread is measured only if the formula or a law needs one."""
    info = describe(seeded.case)
    inputs = [seeded.data.inputs(call.sizes) for call in seen.calls]
    calls = [_expect(seeded, call, x, info) for call, x in zip(seen.calls, inputs, strict=True)]
    if info.random and info.training and not info.vacuous and not seeded.case.edit.program:
        calls = _with_action(seeded, calls, inputs)
    answered = [call for call in calls if call.outputs is not None]
    listens = (seen.borrows_spread or info.vacuous) or any(
        _depends_on_input(seeded, call, draw) for draw in _OTHER_DRAWS for call in answered
    )
    if not (info.random or seeded.case.is_exact or seen.borrows_spread):
        if measures or not _is_well_within_the_floor(calls, info.compute_dtype):
            calls = _measure_spreads(seeded, calls, inputs, info.compute_dtype)
        else:
            seen = replace(seen, lacks_spread=True)
    symbolic = None if info.kind is Kind.ROUTINE else seeded.symbolic_outputs
    declared = None if isinstance(symbolic, Failure | None) else to_specs(symbolic)
    return replace(seen, calls=calls, listens=listens, declared=declared)


def _is_well_within_the_floor(calls: list[Call], dtype: str) -> bool:
    """A rough look, to save the controller a second task. The judge has the last word."""
    floor = PRECISIONS[dtype].floor / 2
    for call in (call for call in calls if call.outputs):
        for expected in filter(None, [call.formula, *call.laws]):
            for own, other in zip(call.outputs or [], expected.outputs, strict=False):
                a, b = own.values, other.values
                if a.shape != b.shape or (a.dtype.kind not in "fc" and not np.array_equal(a, b)):
                    return False
                if a.dtype.kind in "fc" and b.dtype.kind not in "US" and a.size:
                    with np.errstate(all="ignore"):
                        if np.abs(a - b).max() > floor * np.abs(b).max():
                            return False
    return True


def _expect(seeded: SeededModel, call: Call, inputs: Any, info: CaseInfo) -> Call:
    case, weights = seeded.case, seeded.weight_values()
    if case.must_raise(call.sizes):
        return call
    if case.has_no_rows:
        values = _without_rows(seeded, call.sizes)
    else:
        values = None if info.random else formulas.formula(case, inputs, weights)
    call = replace(
        call,
        stated=formulas.stated_shapes(case, call.sizes),
        formula=Expectation("the formula", values) if values else None,
    )
    # The laws hold for the case's own function. An edited one may lack its mask or its seed.
    if call.outputs is None or case.edit.program or case.has_no_rows:
        return call
    # Properties are written for the right shape; a wrong one is a finding of its own.
    if [spec.shape for spec in call.stated or []] in ([], [o.values.shape for o in call.outputs]):
        call = replace(call, properties=properties(seeded, inputs, call.outputs))
    if info.random:
        return _with_laws(call, laws.seed_repeats(seeded, inputs) if info.seeded else {})
    # A deep model skips the laws: its layers have their own cases, and each law costs a
    # compilation.
    if call.formula is None and not case.grid.sampling.deep:
        return _with_laws(call, laws.expectations(seeded, inputs, call.outputs or []))
    return call


def properties(seeded: SeededModel, inputs: Any, outputs: list[Output]) -> dict[str, bool]:
    case, arrays = seeded.case, [output.values for output in outputs]
    if not case.grid.expects.properties or len(arrays) != len(trees.flatten(seeded.structure)):
        return {}
    packed = trees.pack(seeded.structure, arrays)
    return formulas.properties(case, inputs, seeded.weight_values(), packed)


def _with_laws(call: Call, answers: laws.Answers) -> Call:
    return replace(
        call,
        laws=[
            Expectation(name, found) for name, found in answers.items() if isinstance(found, list)
        ],
        unchecked=[
            f"{name} cannot be compared, since that raises {headline(found.text)}"
            for name, found in answers.items()
            if isinstance(found, Failure)
        ],
    )


def _acts(seeded: SeededModel, inputs: Any) -> bool:
    """Whether a random layer ever answers the same inputs in two ways."""
    seeded.reset()
    seen = set()
    for _ in range(_MOST_DRAWS):
        outputs = to_outputs(seeded.model(build.feed(inputs), training=True))
        seen.add(tuple(output.values.tobytes() for output in outputs))
        if len(seen) > 1:
            return True
    return False


def _with_action(seeded: SeededModel, calls: list[Call], inputs: list[Any]) -> list[Call]:
    """At the last sizes, which hold the most rows. Fewer may leave a layer nothing to choose."""
    *others, last = calls
    if last.outputs is None:
        return calls
    if isinstance(acts := attempt("run", _acts, seeded, inputs[-1]), Failure):
        return [*others, Call(last.sizes, failure=acts)]
    return [*others, replace(last, properties=last.properties | ({} if acts else {_ACTS: False}))]


def _without_rows(seeded: SeededModel, sizes: dict[str, int]) -> list[Output] | None:
    """What the model gives for one row, less that row."""
    found = attempt("run", seeded.run, seeded.data.inputs(sizes | {BATCH: 1}))
    if isinstance(found, Failure):
        return None
    return [replace(o, values=o.values[:0] if o.values.ndim else o.values) for o in found]


def _depends_on_input(seeded: SeededModel, call: Call, draw: int) -> bool:
    inputs = seeded.data.inputs(call.sizes, draw)
    own, other = call.outputs or [], list[Output]()
    # A routine may train a model. To pass it must match its formula, which is quicker to ask.
    if seeded.case.grid.kind is Kind.ROUTINE and call.formula:
        own, other = call.formula.outputs, formulas.formula(seeded.case, inputs, []) or []
    elif isinstance(found := attempt("run", seeded.run, inputs), Failure):
        return False
    else:
        other = found
    return not all(np.array_equal(a.values, b.values) for a, b in zip(own, other, strict=False))


def _measure_spreads(
    seeded: SeededModel, calls: list[Call], inputs: list[Any], dtype: str
) -> list[Call]:
    moved: list[list[list[Output]]] = [[] for _ in calls]
    moved_formula: list[list[list[Output]]] = [[] for _ in calls]
    start = seeded.weight_values()
    # A float32 model that matches its formula borrows the formula's spread, which is much cheaper
    # to measure. In 16 bits the model rounds between its operations too, so it is measured itself.
    borrows = [dtype == "float32" and _near_formula(call, seeded.case.grid.kind) for call in calls]
    for move, direction in MOVES:
        rng = np.random.default_rng([seeded.data.seed, move])
        attempt("run", seeded.reset)  # If this raises, the calls have already recorded that error.
        weights = nudged(seeded.data.weights, dtype, rng, direction)
        if not all(borrows):
            seeded.assign(weights)
        complete_weights = [s if w is None else w for s, w in zip(start, weights, strict=True)]
        for index, call in enumerate(calls):
            x = seeded.nudged_inputs(inputs[index], dtype, rng, direction)
            if call.outputs is not None and not borrows[index]:
                outputs = attempt("run", seeded.run, x)
                moved[index] += [] if isinstance(outputs, Failure) else [outputs]
            if call.formula is not None:
                moved_formula[index].append(
                    formulas.formula(seeded.case, x, complete_weights) or []
                )
    return list(map(_with_spreads, calls, moved, moved_formula, borrows))


def _near_formula(call: Call, kind: Kind) -> bool:
    if call.outputs is None or call.formula is None:
        return False
    stated = call.formula.outputs
    return len(stated) == len(call.outputs) and all(
        # Beside tensors, a routine returns Python's numbers and truths.
        (own.dtype == "float32" or (kind is Kind.ROUTINE and own.values.dtype.kind in "fiub"))
        and own.values.shape == other.values.shape
        and np.allclose(own.values, other.values, rtol=1e-4, atol=1e-6)
        for own, other in zip(call.outputs, stated, strict=True)
    )


def _with_spreads(
    call: Call, own: list[list[Output]], by_formula: list[list[Output]], borrows: bool
) -> Call:
    if call.formula is None:
        return replace(call, outputs=call.outputs and with_spread(call.outputs, own))
    stated = with_spread(call.formula.outputs, by_formula)
    outputs = call.outputs and with_spread(call.outputs, own)
    if outputs and borrows:
        outputs = [replace(o, spread=s.spread) for o, s in zip(outputs, stated, strict=True)]
    return replace(call, outputs=outputs, formula=replace(call.formula, outputs=stated))
