"""The end of a repro: the lines that print what is expected and what came, and fail."""

import math
from dataclasses import dataclass

import numpy as np

from ..judge.compare import Reference, excess
from ..paths import Script, reference_of
from ..records import law_names
from ..records.differences import WrongDtype
from ..records.observation import Output
from .law_source import other_side
from .model_source import last_of
from .repro_parts import ReproParts
from .shrink import FailingCell
from .value_source import array_source, quoted

_SHOWN = 6


@dataclass(frozen=True)
class Ending:
    lines: list[str]
    marker: str = ""  # What its failure says, when that is not the error under test.
    error: float | None = None  # The largest error that it should print.


def ending(failing: FailingCell, parts: ReproParts, script: Script) -> Ending:
    finding, cell = failing.finding, failing.cell
    run = f"actual = {last_of(script.run, cell.case.repeat)}"
    if finding.stage is not None:
        if cell.runner.backend == "openvino":  # It computes nothing until it is read.
            run += "\nactual = keras.tree.map_structure(keras.ops.convert_to_numpy, actual)"
        return Ending(
            [*run.splitlines(), *filter(None, [script.examine]), 'print("actual:   it runs")']
        )
    if finding.check == "rejection":
        lines = ['print("expected: an error")', "try:", f"    {run}", "except Exception:"]
        lines += ["    actual = None", 'print("actual:  ", actual)']
        return _asserting(lines, "actual is None", "it returns numbers")
    if finding.check in ("graph", "weights"):
        return _equal([], "[]", script.audit, "the artifact is unsound")
    if finding.check == "pair":
        return _pair(failing, script)
    if parts.check:
        verdict = [f"holds = {parts.check}", f'print("expected: {finding.against} holds")']
        return _asserting([run, *verdict, 'print("actual:  ", holds)'], "holds", "wrong values")
    if finding.check == "side_effect":
        weights = "" if parts.is_routine else " + model.get_weights()"
        state = f"[a.tolist() for a in keras.tree.flatten(x){weights}]"
        lines = [
            f"before = {state}",
            run,
            'print("expected: inputs and weights stay as they were")',
        ]
        return _asserting(lines, f"before == {state}", "the call changed them")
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
            [run], f"{listed}  # By {finding.against}.", shapes.format("actual"), "wrong shape"
        )
    return _values(failing, reference, expected, run, row, computed)


def _pair(failing: FailingCell, script: Script) -> Ending:
    source, index = failing.finding.references[0], failing.finding.output or 0
    extras = failing.cell.seen.calls[0].extras
    pair = next(pair for pair in (extras.pairs if extras else []) if pair.source == source)
    got, want = pair.actual[index], pair.expected[index]
    tolerance = Reference(source, [pair.expected], pair.precision).tolerance_for(index, got)
    worst = int(excess(got, want, tolerance).argmax())
    limit = _round_down(float(tolerance.allowed(want).ravel()[worst]))
    lines = [
        *script.pairs[source].splitlines(),
        f"actual = keras.ops.convert_to_numpy({_one('actual', index)}).ravel()[{worst}]",
        f"expected = keras.ops.convert_to_numpy({_one('expected', index)}).ravel()[{worst}]",
        'print("expected:", expected)',
        'print("actual:  ", actual)',
    ]
    return _asserting(lines, f"abs(actual - expected) <= {limit}", "wrong values")


def _computed(failing: FailingCell, parts: ReproParts) -> list[str]:
    """The lines that work out `expected`, if the reference comes from the Keras under test."""
    finding, case = failing.finding, failing.cell.case
    if finding.check == "law":
        return other_side(failing, parts)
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
) -> Ending:
    index, outputs = failing.finding.output or 0, failing.cell.seen.calls[row].outputs or []
    got, want = outputs[index], expected[index]
    tolerance = reference.tolerance_for(index, got)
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

    def numpy(name: str) -> str:
        return f"keras.ops.convert_to_numpy({_one(name, index)}){cast}.ravel()"

    lines = [run, f"actual = {numpy('actual')}"]
    is_even = allowed.max() < min(2, shares[top]) * allowed.min() + 1e-30
    # Draws that ignore their seed differ at other places each time.
    is_random = failing.finding.references == (law_names.SAME_SEED,)
    whole = is_random or (bool(computed) and is_even and not tolerance.ties(want).any())
    if computed:
        lines += [*computed, f"expected = {numpy('expected')}"]
        if not whole:
            lines.append(f"actual, expected = actual[{worst}], expected[{worst}]")
    else:
        stated = want.values.ravel()[worst]
        stated = stated.astype("float32") if stated.dtype == "float64" else stated
        lines[-1] += f"[{worst}]"
        lines += [
            f"# The values at these places, by {failing.finding.against}:",
            f"expected = {array_source(stated)}",
        ]
    lines += ['print("expected:", expected[-6:])', 'print("actual:  ", actual[-6:])']
    if not is_float:
        return _asserting(lines, "np.array_equal(actual, expected)", "wrong values")
    places = slice(None) if whole else worst
    with np.errstate(invalid="ignore"):
        error = float(np.abs(got.values.ravel()[places] - want.values.ravel()[places]).max())
    limit = _round_down(float(allowed[places].max()))
    lines += [
        "error = np.abs(actual - expected).max()",
        f"close = np.allclose(actual, expected, rtol=0, atol={limit}, equal_nan=True)",
        'assert close, f"wrong values: off by {error:.3g}"',
    ]
    return Ending(lines, "wrong values", None if is_random else error)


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
        lines = [f"real = {[o.values.shape for o in expected]}  # By {finding.against}."]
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
        'print("expected:", declared, "as declared")',
        'print("actual:  ", real)',
        "def fits(a, b):",
        "    same_rank = a is not None and len(a) == len(b)",
        "    return same_rank and all(m in (None, n) for m, n in zip(a, b))",
    ]
    return _asserting(
        lines, "len(declared) == len(real) and all(map(fits, declared, real))", "false inference"
    )


def _is_about(dtypes: WrongDtype, kind: str) -> bool:
    """Sparse and ragged tensors have that word before their dtype."""
    return dtypes.actual.startswith(kind) or dtypes.expected.startswith(kind)


def _one(tree: str, index: int | None) -> str:
    return f"keras.tree.flatten({tree})[{index or 0}]"


def _equal(lines: list[str], expected: str, actual: str, marker: str) -> Ending:
    lines = [*lines, f"actual = {actual}", f"expected = {expected}"]
    lines += ['print("expected:", expected)', 'print("actual:  ", actual)']
    return _asserting(lines, "actual == expected", marker)


def _asserting(lines: list[str], condition: str, marker: str) -> Ending:
    return Ending([*lines, f'assert {condition}, "{marker}"'], marker)
