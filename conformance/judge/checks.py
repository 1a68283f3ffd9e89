"""The checks of a cell that returned outputs, at one choice of sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..records.observation import Call, Observation, Output
from .compare import Comparison, Reference, compare_declared, compare_dtypes, same_dtype
from .vote import Panel, Ruling

_NO_WITNESS = Comparison("inconclusive", "there is no formula, and no other backend has a vote")
GRAPH, WEIGHTS, REJECTION = "the artifact's graph", "the model's weights", "the case's `raises`"


@dataclass(frozen=True)
class Checked:
    panel: Panel
    backend: str
    seen: Observation
    row: int
    call: Call

    @property
    def outputs(self) -> list[Output]:
        assert self.call.outputs is not None
        return self.call.outputs

    @property
    def blocked(self) -> Ruling:
        detail = f"blocked by {self.backend}/eager, which gives no output"
        return Ruling(Comparison("inconclusive", detail), "")


def check_eager(cell: Checked) -> Iterator[Ruling]:
    call, own = cell.call, cell.panel.backends[cell.backend]
    ruling = cell.panel.rule(cell.row, cell.outputs, cell.backend)
    # Random values have no right answer. Their shape, properties and seed are the evidence.
    if ruling or not (cell.panel.case.random and call.properties):
        yield ruling or Ruling(_NO_WITNESS, "")
    if call.stated and (stated := compare_declared(call.stated, cell.outputs, None)).differs:
        detail = stated.detail.replace("declares", "should be")
        yield Ruling(Comparison("wrong_shape", detail, stated.output), "the case's stated shape")
    for law in call.laws:
        # The twin has no spread of its own, so the roles are swapped; the check is symmetric.
        if (comparison := own.compare(cell.row, law.outputs)).differs:
            yield Ruling(comparison, law.source)
    for name, holds in call.properties.items():
        if not holds:
            yield Ruling(Comparison("wrong_value", f"{name} is false"), f"the property {name}")
    yield from _dtype_vote(cell)
    yield from _side_effects(cell)


def _dtype_vote(cell: Checked) -> Iterator[Ruling]:
    """Only among backends that give the dtype they declare: `shapes` reports the others."""

    def honest(backend: str) -> list[Output] | None:
        outputs = cell.panel.backends[backend].rows[cell.row]
        pairs = zip(cell.panel.eager[backend].declared or [], outputs or [], strict=False)
        return (
            outputs if all(same_dtype(s.dtype or "", o.dtype, backend) for s, o in pairs) else None
        )

    voters = {backend: outputs for backend in cell.panel.backends if (outputs := honest(backend))}
    # Keras leaves the width of an integer to the backend, as JAX's own rule does.
    found = {b: compare_dtypes(cell.outputs, outputs, "jax") for b, outputs in voters.items()}
    rivals = [backend for backend, comparison in found.items() if comparison.differs]
    if cell.backend in voters and len(rivals) * 2 >= len(voters):
        against = " and ".join(f"{backend}/eager" for backend in rivals)
        yield Ruling(found[rivals[0]], against, tie=len(rivals) * 2 == len(voters))


def check_shapes(cell: Checked) -> Iterator[Ruling]:
    panel = cell.panel
    own = panel.backends[cell.backend]
    others = [panel.backends[backend] for backend in panel.voters(cell.row)]
    real = next((r for r in (own, panel.formula, *others) if r.rows[cell.row] is not None), None)
    if real is None:
        yield cell.blocked
        return
    backend = cell.backend if real is own else None
    for declared, how in ((cell.seen.declared, ""), (cell.call.inferred, ", for static inputs")):
        comparison = compare_declared(declared or [], real.rows[cell.row] or [], backend)
        if declared is not None:
            yield Ruling(comparison, real.name + how)
            if comparison.differs:
                return


def check_path(cell: Checked, eager_is_wrong: bool) -> Iterator[Ruling]:
    own = cell.panel.backends[cell.backend]
    expected = own.rows[cell.row]
    if expected is None:
        yield cell.panel.rule(cell.row, cell.outputs, None) or cell.blocked
    else:
        ruling = Ruling(own.compare(cell.row, cell.outputs), own.name, own)
        if eager_is_wrong and ruling.comparison.verdict != "pass":
            if cell.panel.case.random:  # No other backend draws the same numbers.
                ruling = Ruling(Comparison("inconclusive", f"{own.name} is wrong"), own.name)
            else:
                truth = cell.panel.rule(cell.row, cell.outputs, None)
                ruling = truth if truth and not truth.comparison.differs else ruling
        yield _with_culprit(cell, ruling)
        if ruling.comparison.verdict != "wrong_shape":
            yield Ruling(compare_dtypes(cell.outputs, expected, cell.backend), own.name)
    if cell.seen.declared is not None:
        declared = compare_declared(cell.seen.declared, cell.outputs, cell.backend)
        yield Ruling(declared, "the artifact's own output")
    if extras := cell.call.extras:
        for claim in extras.false_claims[:1]:
            yield Ruling(Comparison("wrong_inference", claim), GRAPH)
        for loss in extras.lost_weights[:1]:
            yield Ruling(Comparison("wrong_value", loss), WEIGHTS)
    yield from _side_effects(cell)


def _with_culprit(cell: Checked, ruling: Ruling) -> Ruling:
    plain = cell.call.extras and cell.call.extras.unoptimised
    if not (plain and ruling.reference and ruling.comparison.differs):
        return ruling
    if ruling.reference.compare(cell.row, plain).differs:
        return replace(ruling, note="the exporter: it is wrong with optimisations off too")
    return replace(ruling, note="the runtime: it is right with optimisations off")


def check_training(cell: Checked) -> Iterator[Ruling]:
    """The panel is one of gradients. Either its vote or finite differences is evidence enough."""
    vote = cell.panel.rule(cell.row, cell.outputs, cell.backend)
    rulings = [vote] if vote else []
    for pair in cell.call.extras.pairs if cell.call.extras else []:
        reference = Reference(pair.source, [pair.expected], pair.precision)
        rulings.append(Ruling(reference.compare(0, pair.actual), pair.source, reference))
    # A backend that its own finite differences bear out is not the loser of a tie.
    own = rulings[bool(vote) :][:1]
    if vote and vote.tie and own and own[0].comparison.verdict == "pass" and _rival_fails(cell):
        rulings.remove(vote)
    on_gradients = [vote, *own] if vote else own
    if any(ruling.comparison.verdict != "inconclusive" for ruling in on_gradients):
        rulings = [r for r in rulings if r.comparison.verdict != "inconclusive"]
    if not cell.outputs[-1].values.any() and not any(r.comparison.differs for r in rulings):
        rulings = [Ruling(Comparison("inconclusive", "every gradient is zero"), "")]
    yield from rulings or [Ruling(_NO_WITNESS, "")]


def _rival_fails(cell: Checked) -> bool:
    return any(
        Reference("", [pair.expected], pair.precision).compare(0, pair.actual).differs
        for seen in cell.panel.eager.values()
        for call in seen.calls
        for pair in (call.extras.pairs[:1] if call.extras else [])
    )


def _side_effects(cell: Checked) -> Iterator[Ruling]:
    for what in cell.call.changed:
        yield Ruling(
            Comparison("wrong_value", f"the call changed {what}"), "the state before the call"
        )
