"""The end of a repro: the lines that print what is expected and what came, and fail."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..judge.compare import Reference, excess
from ..paths import LIFE, Role, Script, reference_of
from ..records import law_names
from ..records.differences import WrongDtype
from ..records.observation import Output
from ..records.verdicts import FORMULA, Finding
from .law_source import other_side
from .model_source import last_of
from .repro_parts import FEW_VALUES, ReproParts
from .shrink import FailingCell
from .value_source import array_source, quoted

_SHOWN = 6
IT_RAN = 'print("actual:   it runs")'
_OUTPUTS = (
    "[keras.ops.convert_to_numpy(y).tobytes()"
    " for y in keras.tree.flatten(model(x, training=False))]"
)
_PRINTS = ['print("expected:", expected)', 'print("actual:  ", actual)']
_PRINTS_OF_WRONG = [
    f'print("expected:", expected[~right][:{_SHOWN}])',
    f'print("actual:  ", actual[~right][:{_SHOWN}])',
]


@dataclass(frozen=True)
class Ending:
    lines: list[str]
    in_script: list[str]  # These follow `lines`, print both sides, and fail.
    in_test: list[str] = field(default_factory=list)  # These follow them in a `TestCase`.
    marker: str = ""  # What its failure says, when that is not the error under test.
    error: float | None = None  # The largest error that it should print.


def ending(failing: FailingCell, parts: ReproParts, script: Script) -> Ending:
    finding, cell = failing.finding, failing.cell
    run = f"actual = {last_of(script.run, cell.case.repeat)}"
    if finding.stage is not None:
        if cell.runner.backend == "openvino":  # It computes nothing until it is read.
            run += "\nactual = keras.tree.map_structure(keras.ops.convert_to_numpy, actual)"
        return Ending([*run.splitlines(), *filter(None, [script.examine])], [IT_RAN])
    if finding.check == "rejection":
        lines = ["try:", f"    {run}", "except Exception:", "    actual = None"]
        prints = ['print("expected: an error")', _PRINTS[1]]
        return _asserting(lines, prints, "actual is None", "it returns numbers")
    if finding.check in ("graph", "weights"):
        return _equal([], "[]", script.audit, "the artifact is unsound")
    if finding.check == "interface":
        return _equal([], "[]", script.interface, "the interface is not as promised")
    if finding.check == "original":
        changed = "changes(before, state_of(model))"
        if _is_about_outputs(failing):
            changed += f' + ["its outputs"] * (outputs != {_OUTPUTS})'
        return _equal([], "[]", changed, "the model has changed")
    if finding.check == "pair":
        return _pair(failing, script)
    if parts.check:
        prints = [f'print("expected: {finding.against} holds")', 'print("actual:  ", holds)']
        packed = "actual = keras.tree.pack_sequence_as(model.output, keras.tree.flatten(actual))"
        lines = [run, *[packed] * (not cell.runner.is_keras), f"holds = {parts.check}"]
        return _asserting(lines, prints, "holds", "wrong values")
    if finding.check == "side_effect":
        weights = "" if parts.is_routine else " + model.get_weights()"
        state = f"[a.tolist() for a in keras.tree.flatten(x){weights}]"
        lines = [f"before = {state}", run, f"after = {state}"]
        prints = ['print("expected: inputs and weights stay as they were")']
        return _asserting(lines, prints, "before == after", "the call changed them")
    if finding.verdict == "wrong_inference":
        return _inference(failing, parts, script, run)
    row = cell.case.sizes.index(failing.sizes)
    if isinstance(dtypes := finding.difference, WrongDtype):
        got = f"keras.backend.standardize_dtype({_one('actual', finding.output)}.dtype)"
        if _is_about(dtypes, "sparse") or _is_about(dtypes, "ragged"):
            got = f"type({_one('actual', finding.output)}).__name__"
            eager = f"type({_one('model(x)', finding.output)}).__name__"
            return _equal([run], eager, got, "wrong kind of tensor")
        return _equal([run], quoted(dtypes.expected), got, "wrong dtype")
    reference, expected = _expected(failing, row)
    computed = _computed(failing, parts)
    if finding.verdict == "wrong_shape":
        shapes = "[tuple(each.shape) for each in keras.tree.flatten({})]"
        if computed:
            lines = [run, *computed]
            return _equal(lines, shapes.format("expected"), shapes.format("actual"), "wrong shape")
        stated = cell.seen.calls[row].stated if finding.check == "stated_shape" else None
        listed = [s.shape for s in stated] if stated else [o.values.shape for o in expected]
        return _equal(
            [run], f"{listed}  # By {_source(finding)}.", shapes.format("actual"), "wrong shape"
        )
    return _values(failing, reference, expected, run, row, computed, bool(parts.formula))


def watched(failing: FailingCell, saving: Sequence[str]) -> list[str]:
    """For a finding that says the model has changed, these first note what it is like."""
    if failing.finding.check != "original":
        return list(saving)
    if failing.cell.seen.failure:
        inside = (textwrap.indent(line, "    ") for line in saving)
        saving = ["with contextlib.suppress(Exception):  # The file does not load.", *inside]
    outputs = [f"outputs = {_OUTPUTS}"] * _is_about_outputs(failing)
    return [*outputs, "before = state_of(model)", *saving]


def _is_about_outputs(failing: FailingCell) -> bool:
    return not failing.cell.runner.is_keras and failing.cell.case.repeat == 1


def _pair(failing: FailingCell, script: Script) -> Ending:
    source, index = failing.finding.references[0], failing.finding.output or 0
    extras = failing.cell.seen.calls[0].extras
    pair = next(pair for pair in (extras.pairs if extras else []) if pair.source == source)
    got, want = pair.actual[index], pair.expected[index]
    tolerance = Reference(source, [pair.expected], pair.precision).tolerance_for(index)
    worst = int(excess(got, want, tolerance).argmax())
    limit = _round_down(float(tolerance.allowed(want).ravel()[worst]))
    lines = [
        *script.pairs[source].splitlines(),
        f"actual = keras.ops.convert_to_numpy({_one('actual', index)}).ravel()[{worst}]",
        f"expected = keras.ops.convert_to_numpy({_one('expected', index)}).ravel()[{worst}]",
    ]
    close = f"abs(actual - expected) <= {limit}"
    return _asserting(lines, _PRINTS, close, "wrong values", _all_close(limit))


def _computed(failing: FailingCell, parts: ReproParts) -> list[str]:
    """The lines that work out `expected`, unless the script has to state it."""
    finding, case = failing.finding, failing.cell.case
    if parts.formula:
        return [f"expected = {parts.formula.outputs}  # The same computation in NumPy."]
    if finding.check == "law":
        return other_side(failing, parts)
    if LIFE in parts.scene.options:  # By then `model` is the one that has lived.
        return []
    if finding.references == (str(reference_of(parts.scene.backend)),) and case.repeat == 1:
        return [f"expected = model(x, training={case.training})"]
    return []


def _expected(failing: FailingCell, row: int) -> tuple[Reference, list[Output]]:
    vote, names = failing.cell.vote, failing.finding.references
    own = vote.backends[failing.cell.runner.backend]
    for law in failing.cell.seen.calls[row].laws:
        if law.source in names:
            return own, law.outputs
    reference = next(filter(None, map(vote.named, names)), own)
    return reference, reference.rows[row] or []


def _values(
    failing: FailingCell,
    reference: Reference,
    expected: list[Output],
    run: str,
    row: int,
    computed: list[str],
    is_formula: bool,
) -> Ending:
    index, outputs = failing.finding.output or 0, failing.cell.seen.calls[row].outputs or []
    got, want = outputs[index], expected[index]
    tolerance = reference.tolerance_for(index)
    shares = excess(got, want, tolerance).ravel()
    worst = sorted(int(i) for i in np.argsort(-shares, kind="stable")[:_SHOWN] if shares[i] > 1)
    allowed = tolerance.allowed(want).ravel()
    # The script has one limit. It must let through all that the judge does, or a mend would fail.
    top = int(shares.argmax())
    worst = [place for place in worst if not allowed[place] > allowed[top]]
    is_float = got.values.dtype.kind in "fc"
    cast = '.astype("float32")' if got.dtype in ("float16", "bfloat16") else ""
    if got.dtype == "string":
        cast = ".astype(str)"

    def leaf(tree: str, is_bare: bool) -> str:
        return tree if is_bare and not want.place else _one(tree, index)

    is_even = allowed.max() < min(2, shares[top]) * allowed.min() + 1e-30
    # Draws that ignore their seed differ at other places each time.
    is_random = failing.finding.references == (law_names.SAME_SEED,)
    is_few = want.values.size <= FEW_VALUES
    whole = is_random or ((bool(computed) or is_few) and is_even and not tolerance.ties(want).any())
    part = "" if whole else f".ravel()[{worst}]"
    actual = leaf("actual", failing.cell.runner.role is Role.REFERENCE and not got.place)
    lines = [run, f"actual = keras.ops.convert_to_numpy({actual}){cast}{part}", *computed]
    if is_formula:
        lines.append(f"expected = np.asarray({leaf('expected', True)}){part}")
    elif computed:
        own = leaf("expected", failing.finding.check != "law")
        lines.append(f"expected = keras.ops.convert_to_numpy({own}){cast}{part}")
    else:
        stated = want.values if whole else want.values.ravel()[worst]
        stated = stated.astype("float32") if stated.dtype == "float64" else stated
        lines += [
            f"# The values{'' if whole else ' at these places'}, by {_source(failing.finding)}:",
            f"expected = {array_source(stated)}",
        ]
    prints = _PRINTS_OF_WRONG if whole and not is_few else _PRINTS
    if not is_float:
        in_script = ["right = actual == expected", *prints, 'assert np.all(right), "wrong values"']
        return Ending(lines, in_script, ["self.assertAllEqual(actual, expected)"], "wrong values")
    places = slice(None) if whole else worst
    with np.errstate(invalid="ignore"):
        error = float(np.abs(got.values.ravel()[places] - want.values.ravel()[places]).max())
    limit = _round_down(float(allowed[places].max()))
    in_script = [
        f"right = np.isclose(actual, expected, rtol=0, atol={limit}, equal_nan=True)",
        *prints,
        'assert np.all(right), f"wrong values: off by {np.abs(actual - expected).max():.3g}"',
    ]
    in_test = [_all_close(limit)]
    return Ending(lines, in_script, in_test, "wrong values", None if is_random else error)


def _all_close(limit: str) -> str:
    return f"self.assertAllClose(actual, expected, atol={limit}, rtol=0)"


def _round_down(value: float) -> str:
    unit = 10.0 ** (math.floor(math.log10(value)) - 2) if value else 1
    return f"{math.floor(value / unit) * unit:.3g}"


def _inference(failing: FailingCell, parts: ReproParts, script: Script, run: str) -> Ending:
    finding, cell = failing.finding, failing.cell
    symbolic = "model(symbolic)" if parts.returns_model else "model.output"
    if finding.check == "static_inference":
        symbolic = (
            "model(keras.tree.map_structure(lambda a: keras.KerasTensor(a.shape, a.dtype), x))"
        )
    lines = [run, "real = [tuple(each.shape) for each in keras.tree.flatten(actual)]"]
    if finding.references not in ((), (str(reference_of(cell.runner.backend)),)):
        _, expected = _expected(failing, cell.case.sizes.index(failing.sizes))
        lines = [f"real = {[o.values.shape for o in expected]}  # By {_source(finding)}."]
    declared = script.declared or f"[each.shape for each in keras.tree.flatten({symbolic})]"
    if not script.declared and isinstance(finding.difference, WrongDtype):
        kind = "keras.backend.standardize_dtype({0}.dtype)"
        if _is_about(finding.difference, "sparse"):
            name = f"type({_one('actual', finding.output)}).__name__"
            real = f'any(word in {name} for word in ("Sparse", "BCOO"))'
            return _equal(
                [run], f"{_one(symbolic, finding.output)}.sparse", real, "false inference"
            )
        wanted = f"{_one(symbolic, finding.output)}.dtype  # As Keras infers it."
        return _equal([run], wanted, kind.format(_one("actual", finding.output)), "false inference")
    lines += [
        f"declared = {declared}",
        "def fits(a, b):",
        "    same_rank = a is not None and len(a) == len(b)",
        "    return same_rank and all(m in (None, n) for m, n in zip(a, b))",
    ]
    prints = ['print("expected:", declared, "as declared")', 'print("actual:  ", real)']
    fit = "len(declared) == len(real) and all(map(fits, declared, real))"
    return _asserting(
        lines, prints, fit, "false inference", f"self.assertTrue({fit}, (declared, real))"
    )


def _source(finding: Finding) -> str:
    """Not "the definition": where Keras documents none, a formula follows Keras's own code."""
    return "the same computation in NumPy" if finding.references == (FORMULA,) else finding.against


def _is_about(dtypes: WrongDtype, kind: str) -> bool:
    """Sparse and ragged tensors have that word before their dtype."""
    return dtypes.actual.startswith(kind) != dtypes.expected.startswith(kind)


def _one(tree: str, index: int | None) -> str:
    return f"keras.tree.flatten({tree})[{index or 0}]"


def _equal(lines: list[str], expected: str, actual: str, marker: str) -> Ending:
    lines = [*lines, f"actual = {actual}", f"expected = {expected}"]
    in_test = "self.assertEqual(actual, expected)"
    return _asserting(lines, _PRINTS, "actual == expected", marker, in_test)


def _asserting(
    lines: list[str], prints: list[str], condition: str, marker: str, in_test: str = ""
) -> Ending:
    in_script = [*prints, f'assert {condition}, "{marker}"']
    return Ending(
        lines, in_script, [in_test or f'self.assertTrue({condition}, "{marker}")'], marker
    )
