"""The one place where a finding's data is put into words."""

from .differences import Difference, Undeclared, WrongDtype, WrongShape, WrongStructure, WrongValues
from .verdicts import Change, Check, Comparison, Culprit, Finding, Looseness

# What each check compares with. `{}` stands for the finding's references.
AGAINST: dict[Check, str] = {
    "stated_shape": "the case's stated shape",
    "property": "the property {}",
    "static_inference": "{}, for static inputs",
    "declaration": "the artifact's own output",
    "graph": "the artifact's graph",
    "weights": "the model's weights",
    "side_effect": "the state before the call",
    "interface": "the model's own inputs and outputs",
    "original": "the model before it was saved or exported",
    "rejection": "the case's `raises`",
}
CHANGES: dict[Change, str] = {
    "passed": "it used to pass",
    "sizes": "it used to pass at these sizes",
    "check": "it used to fail in another way",
    "error": "it used to raise another error",
    "form": "it used to be wrong with other shapes, dtypes or places of NaN",
    "values": "it used to be wrong with other values",
    "stale": "the case has other sizes or inputs than when it was recorded",
}
LOOSENESS: dict[Looseness, str] = {
    "unrecorded": "not in a record, so matched by the ledger alone",
    "unsteady": "wrong in another way each time, so matched by the ledger alone",
    "seed": "this seed is not the record's, so their values were compared at the record's seed",
    "packages": "a framework is not at the record's version, so an error may be worded otherwise",
    "device": "the record is of the CPU, so matched by the ledger alone",
}
_NOTES: dict[Culprit | None, str] = {
    "exporter": "the exporter: it is wrong with optimisations off too",
    "runtime": "the runtime: it is right with optimisations off",
}
_VERBS: dict[Check, str] = {
    "stated_shape": "should be",
    "inference": "declares",
    "static_inference": "declares",
    "declaration": "declares",
}


def make_finding(
    check: Check,
    found: Comparison,
    sizes: dict[str, int] | None = None,
    references: tuple[str, ...] = (),
    *,
    tie: bool = False,
    culprit: Culprit | None = None,
) -> Finding:
    return Finding(
        found.verdict,
        _describe(found.difference, _VERBS.get(check)) if found.difference else found.reason,
        sizes,
        against=AGAINST.get(check, "{}").format(" and ".join(references)),
        output=found.output,
        tie=tie,
        note=_NOTES.get(culprit, ""),
        check=check,
        references=references,
        difference=found.difference,
        culprit=culprit,
    )


def inconclusive(reason: str, sizes: dict[str, int] | None = None) -> Finding:
    return make_finding("evidence", Comparison("inconclusive", reason=reason), sizes)


def _describe(found: Difference, verb: str | None) -> str:
    """With a `verb`, what was expected is a claim about the outputs, and not other outputs."""
    match found:
        case Undeclared():
            return found.what
        case WrongValues():
            name = f"output{found.place} " if found.place else ""
            worst = f"{found.actual} for {found.expected}"
            if found.error is not None:
                worst = f"error {found.error:.2g}, tolerance {found.tolerance:.2g}"
            return f"{name}{worst}, {found.wrong} of {found.total} values"
        case WrongStructure():
            actual, expected = _places(found.actual), _places(found.expected)
            return (
                f"{verb} {expected}; real {actual}" if verb else f"outputs {actual}, not {expected}"
            )
        case WrongShape() | WrongDtype() if verb:
            claim = "no rank" if found.expected is None else found.expected
            return f"output{found.place} {verb} {claim}; real {found.actual}"
        case _:
            has = "has shape" if isinstance(found, WrongShape) else "is"
            return f"output{found.place} {has} {found.actual}, not {found.expected}"


def _places(places: tuple[str, ...]) -> str:
    return "(" + ", ".join(place or "one tensor" for place in places) + ")"
