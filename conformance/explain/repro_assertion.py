"""The end of a repro: the lines that print what is expected and what came, and fail."""

import math
from dataclasses import dataclass

import numpy as np

from ..judge.checks import GRAPH, REJECTION, WEIGHTS
from ..judge.compare import Reference, excess
from ..paths import Script
from ..records.observation import Output
from .repro_parts import Blueprint
from .shrink import Exhibit
from .value_source import array_source, quoted

_SHOWN = 6


@dataclass(frozen=True)
class Ending:
    lines: list[str]
    marker: str = ""  # What its failure says, when that is not the error under test.
    error: float | None = None  # The largest error that it should print.


def ending(exhibit: Exhibit, blueprint: Blueprint, script: Script) -> Ending:
    finding, trial = exhibit.finding, exhibit.trial
    run = f"actual = {script.run}"
    if trial.case.repeat > 1:
        run = f"actual = [{script.run} for _ in range({trial.case.repeat})][-1]"
    if finding.stage is not None:
        if trial.runner.backend == "openvino":  # It computes nothing until it is read.
            run += "\nactual = keras.tree.map_structure(keras.ops.convert_to_numpy, actual)"
        return Ending(
            [*run.splitlines(), *filter(None, [script.examine]), 'print("actual:   it runs")']
        )
    if finding.against == REJECTION:
        lines = ['print("expected: an error")', "try:", f"    {run}", "except Exception:"]
        lines += ["    actual = None", 'print("actual:  ", actual)']
        return _asserting(lines, "actual is None", "it returns numbers")
    if finding.against in (GRAPH, WEIGHTS):
        return _equal([], "[]", script.audit, "the artifact is unsound")
    if finding.against in script.pairs:
        return _pair(exhibit, script)
    if blueprint.check:
        verdict = [f"holds = {blueprint.check}", f'print("expected: {finding.against} holds")']
        return _asserting([run, *verdict, 'print("actual:  ", holds)'], "holds", "wrong values")
    if finding.against == "the state before the call":
        state = "[a.tolist() for a in keras.tree.flatten(x) + model.get_weights()]"
        lines = [
            f"before = {state}",
            run,
            'print("expected: inputs and weights stay as they were")',
        ]
        return _asserting(lines, f"before == {state}", "the call changed them")
    if finding.verdict == "wrong_inference":
        return _inference(exhibit, blueprint, script, run)
    row = trial.case.sizes.index(exhibit.sizes)
    if finding.verdict == "wrong_dtype":
        dtype = finding.detail.rpartition("not ")[2]
        got = f"keras.backend.standardize_dtype({_one('actual', finding.output)}.dtype)"
        if "sparse" in finding.detail or "ragged" in finding.detail:
            got = f"type({_one('actual', finding.output)}).__name__"
            eager = f"type({_one('model(x)', finding.output)}).__name__"
            return _equal([run], eager, got, "wrong kind of tensor")
        return _equal([run], quoted(dtype), got, "wrong dtype")
    reference, expected = _expected(exhibit, row)
    if finding.verdict == "wrong_shape":
        shapes = "[tuple(each.shape) for each in keras.tree.flatten({})]"
        if _is_own_eager(exhibit):
            wanted = shapes.format(f"model(x, training={blueprint.scene.training})")
            return _equal([run], wanted, shapes.format("actual"), "wrong shape")
        stated = trial.seen.calls[row].stated if "stated" in finding.against else None
        listed = [s.shape for s in stated] if stated else [o.values.shape for o in expected]
        return _equal(
            [run], f"{listed}  # By {finding.against}.", shapes.format("actual"), "wrong shape"
        )
    return _values(exhibit, reference, expected, run, row)


def _pair(exhibit: Exhibit, script: Script) -> Ending:
    source, index = exhibit.finding.against, exhibit.finding.output or 0
    extras = exhibit.trial.seen.calls[0].extras
    pair = next(pair for pair in (extras.pairs if extras else []) if pair.source == source)
    got, want = pair.actual[index], pair.expected[index]
    yardstick = Reference(source, [pair.expected], pair.precision).yardstick_for(index, got)
    worst = int(excess(got, want, yardstick).argmax())
    limit = _round_down(float(yardstick.tolerance(want).ravel()[worst]))
    lines = [
        *script.pairs[source].splitlines(),
        f"actual = keras.ops.convert_to_numpy({_one('actual', index)}).ravel()[{worst}]",
        f"expected = keras.ops.convert_to_numpy({_one('expected', index)}).ravel()[{worst}]",
        'print("expected:", expected)',
        'print("actual:  ", actual)',
    ]
    return _asserting(lines, f"abs(actual - expected) <= {limit}", "wrong values")


def _is_own_eager(exhibit: Exhibit) -> bool:
    own = f"{exhibit.trial.runner.backend}/eager"
    return exhibit.finding.against == own and exhibit.trial.case.repeat == 1


def _expected(exhibit: Exhibit, row: int) -> tuple[Reference, list[Output]]:
    panel, against = exhibit.trial.panel, exhibit.finding.against
    own = panel.backends[exhibit.trial.runner.backend]
    for law in exhibit.trial.seen.calls[row].laws:
        if law.source == against:
            return own, law.outputs
    named = (r for r in [panel.formula, *panel.backends.values()] if against.startswith(r.name))
    reference = next(named, own)
    return reference, reference.rows[row] or []


def _values(
    exhibit: Exhibit, reference: Reference, expected: list[Output], run: str, row: int
) -> Ending:
    index, outputs = exhibit.finding.output or 0, exhibit.trial.seen.calls[row].outputs or []
    got, want = outputs[index], expected[index]
    yardstick = reference.yardstick_for(index, got)
    shares = excess(got, want, yardstick).ravel()
    worst = sorted(int(i) for i in np.argsort(-shares, kind="stable")[:_SHOWN] if shares[i] > 1)
    tolerance = yardstick.tolerance(want).ravel()
    is_float = got.values.dtype.kind in "fc"
    cast = '.astype("float32")' if got.dtype in ("float16", "bfloat16") else ""
    if got.dtype == "string":
        cast = ".astype(str)"

    def numpy(name: str) -> str:
        return f"keras.ops.convert_to_numpy({_one(name, index)}){cast}.ravel()"

    lines = [run, f"actual = {numpy('actual')}"]
    whole = _is_own_eager(exhibit) and not yardstick.ties(want).any()
    whole = whole and tolerance.max() < 2 * tolerance.min() + 1e-30
    if _is_own_eager(exhibit):
        training = exhibit.trial.case.training
        lines += [f"expected = model(x, training={training})", f"expected = {numpy('expected')}"]
        if not whole:
            lines.append(f"actual, expected = actual[{worst}], expected[{worst}]")
    else:
        stated = want.values.ravel()[worst]
        stated = stated.astype("float32") if stated.dtype == "float64" else stated
        lines[-1] += f"[{worst}]"
        lines += [
            f"# The values at these places, by {exhibit.finding.against}:",
            f"expected = {array_source(stated)}",
        ]
    lines += ['print("expected:", expected[-6:])', 'print("actual:  ", actual[-6:])']
    if not is_float:
        return _asserting(lines, "np.array_equal(actual, expected)", "wrong values")
    places = slice(None) if whole else worst
    with np.errstate(invalid="ignore"):
        error = float(np.abs(got.values.ravel()[places] - want.values.ravel()[places]).max())
    limit = _round_down(float(tolerance[places].min()))
    lines += [
        "error = np.abs(actual - expected).max()",
        f"close = np.allclose(actual, expected, rtol=0, atol={limit}, equal_nan=True)",
        'assert close, f"wrong values: off by {error:.3g}"',
    ]
    return Ending(lines, "wrong values", error)


def _round_down(value: float) -> str:
    unit = 10.0 ** (math.floor(math.log10(value)) - 2) if value else 1
    return f"{math.floor(value / unit) * unit:.3g}"


def _inference(exhibit: Exhibit, blueprint: Blueprint, script: Script, run: str) -> Ending:
    finding, trial = exhibit.finding, exhibit.trial
    symbolic = "model(symbolic)" if blueprint.returns_model else "model.output"
    if "static" in finding.against:
        symbolic = (
            "model(keras.tree.map_structure(lambda a: keras.KerasTensor(a.shape, a.dtype), x))"
        )
    lines = [run, "real = [tuple(each.shape) for each in keras.tree.flatten(actual)]"]
    if not finding.against.startswith((f"{trial.runner.backend}/", "the artifact")):
        _, expected = _expected(exhibit, trial.case.sizes.index(exhibit.sizes))
        lines = [f"real = {[o.values.shape for o in expected]}  # By {finding.against}."]
    declared = script.declared or f"[each.shape for each in keras.tree.flatten({symbolic})]"
    if not script.declared and "(" not in finding.detail.rpartition("real")[2]:  # A dtype.
        kind = "keras.backend.standardize_dtype({0}.dtype)"
        if "sparse" in finding.detail:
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


def _one(tree: str, index: int | None) -> str:
    return f"keras.tree.flatten({tree})[{index or 0}]"


def _equal(lines: list[str], expected: str, actual: str, marker: str) -> Ending:
    lines = [*lines, f"actual = {actual}", f"expected = {expected}"]
    lines += ['print("expected:", expected)', 'print("actual:  ", actual)']
    return _asserting(lines, "actual == expected", marker)


def _asserting(lines: list[str], condition: str, marker: str) -> Ending:
    return Ending([*lines, f'assert {condition}, "{marker}"'], marker)
