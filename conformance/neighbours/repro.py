"""Writes a neighbour as a standalone script, a test and the text of a report."""

import ast
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import storage_errors
from ..execute.pool import Pool
from ..explain import run_repro
from ..explain.value_source import array_source
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO
from ..records.tolerance import measure
from ..report.markdown_escape import code, fenced, text
from . import source, trials
from .answers import Difference, precision
from .references import counterpart
from .script import Script, names_in
from .tasks import Answer

_HELPERS = Path(__file__).with_name("worker") / "helpers.py"
_IMPORTS = "import keras\nimport numpy as np\nfrom keras import layers, ops"
_MARK = "The answer differs"  # Tells a failed assertion from a script that is broken.


@dataclass(frozen=True)
class Claim:
    """That a script should give `expected`, and gives something else."""

    script: Script
    backend: str
    difference: Difference
    expected: Answer
    against: str

    @property
    def title(self) -> str:
        return f"{self.script.subject} on {self.backend}: {self.difference.rows[0][1]}"


def write(
    claim: Claim, folder: Path, tested: Pool, base: Pool | None, versions: Mapping[str, str]
) -> str | None:
    """Returns what is wrong, unless the script fails on the tested Keras and not on the base."""
    body, parts = _body(claim), _definitions(claim)
    script = "\n\n".join(
        [
            f"# {claim.script.id}\nimport os",
            f'os.environ["KERAS_BACKEND"] = "{claim.backend}"',
            _IMPORTS + "\n",
            *(f"{each}\n" for each in parts),
            f"{body}\n",
        ]
    )
    with OutputFolder(folder, REPRO).replacing() as aside, storage_errors(folder):
        script_file, test_file, issue_file = (aside / name for name in REPRO.writes)
        script_file.write_text(script, encoding="utf-8")
        ended = run_repro.run_fresh(script_file, claim.backend, tested)
        if not ended.code or (claim.difference.kind != "raises" and _MARK not in ended.output):
            return f"the script does not show it: {run_repro.last_error(ended.output)}"
        if base and (other := run_repro.run_fresh(script_file, claim.backend, base)).code:
            return f"the script also fails on the base: {run_repro.last_error(other.output)}"
        test = f"def test_repro():\n{textwrap.indent(body, '    ')}\n"
        test_file.write_text("\n\n\n".join([_IMPORTS, *parts, test]), encoding="utf-8")
        issue_file.write_text(_issue(claim, script, versions), encoding="utf-8")
    return None


def _issue(claim: Claim, script: str, versions: Mapping[str, str]) -> str:
    (_, now), (_, before) = claim.difference.rows
    used = [name for name in ("keras", claim.backend) if name in versions]
    blocks = [
        f"# {text(claim.title)}",
        f"Here, {text(now)}. By {text(claim.against)}, {text(before)}.",
        fenced(script.strip(), "python"),
        f"Seen with {', '.join(f'{name} {versions[name]}' for name in used)}."
        f" Its id in keras-conformance is {code(claim.script.id)}.",
    ]
    return "\n\n".join(blocks) + "\n"


def _array(values: np.ndarray) -> str:
    if values.dtype.name == "bfloat16":
        return array_source(values.astype("float32")).replace('"float32"', '"bfloat16"')
    return array_source(values)


def _body(claim: Claim) -> str:
    script, kind = claim.script, claim.difference.kind
    lines = "\n".join(source.lines(script, lambda name: _array(script.arrays[name].values)))
    if kind in ("answers", "refusal"):
        error = claim.expected.raised.type if claim.expected.raised else ""
        check = f"assert raised == {error!r}, f'{_MARK}: {{raised or \"nothing\"}} is raised'"
        caught = "except Exception as error:\n    raised = type(error).__name__"
        lines = f"raised = None\ntry:\n{textwrap.indent(lines, '    ')}\n{caught}\n{check}"
    elif kind != "raises":
        lines += f"\n\n{_assertion(claim)}"
    elif claim.backend == "openvino":  # It computes only when a value is read.
        lines += "".join(f"\nops.convert_to_numpy({p})" for p in list(claim.expected.outputs)[:1])
    return f"keras.utils.set_random_seed(0)\n{lines}"


def _assertion(claim: Claim) -> str:
    part, expected, said = claim.difference.part, claim.expected, repr(_MARK)
    if unchanged := re.fullmatch(r"unchanged\((\w+)\)", part):
        given = _array(claim.script.arrays[unchanged[1]].values)
        is_kept = f"np.array_equal(ops.convert_to_numpy({unchanged[1]}), {given}, True)"
        return f"assert {is_kept} == {expected.facts[part]}, {said}"
    if claim.difference.before == "missing":
        owner = part.removesuffix("._keras_mask")
        return f"assert getattr({owner}, '_keras_mask', None) is None, {said}"
    if claim.difference.now == "missing" or claim.difference.now.startswith("raises "):
        return f"try:\n    {part}\nexcept Exception:\n    raise AssertionError({said}) from None"
    if part in expected.facts:
        return f"assert as_fact({part}) == {expected.facts[part]!r}, {said}"
    if spec := expected.specs.get(part):
        wanted = spec.shape, (spec.dtype or "").rpartition(" ")[2]
        return f"assert (tuple({part}.shape), {part}.dtype) == {wanted}, {said}"
    right = counterpart(expected, part)
    assert right is not None
    if claim.difference.kind == "inference":
        pairs = f"zip({part}.shape, {right.values.shape})"
        ranks = f"len({part}.shape) == {right.values.ndim}"
        return f"assert {ranks} and all(a in (None, b) for a, b in {pairs}), {said}"
    if claim.difference.kind == "dtype":
        if claim.difference.before.rpartition(" ")[2] == claim.difference.now.rpartition(" ")[2]:
            return f"assert ops.is_tensor({part}) == {right.is_tensor}, {said}"
        dtype = right.dtype.rpartition(" ")[2]
        return f"assert keras.backend.standardize_dtype({part}.dtype) == {dtype!r}, {said}"
    lines = [f"actual = np.asarray(ops.convert_to_numpy({part}))"]
    lines += [f"assert actual.shape == {right.values.shape}, {said}"]
    if claim.difference.kind == "values":
        dtype = precision(trials.dtypes_of(trials.program(claim.script)), right)
        limit = (
            np.min(measure([right], dtype).allowed(right)) if right.values.dtype.kind in "fc" else 0
        )
        lines += [f"expected = {_array(right.values)}"]
        close = f"allclose(actual.astype(expected.dtype), expected, {limit:.2g}, {limit:.2g}"
        check = close if limit else "array_equal(actual, expected"
        lines += [f"np.testing.assert_{check}, err_msg={said})"]
    return "\n".join(lines)


def _definitions(claim: Claim) -> list[str]:
    """The helpers that the script uses, without their annotations."""
    tree = ast.parse(_HELPERS.read_bytes())
    helpers = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    needed = sorted(names_in(_body(claim)) & helpers.keys())
    for name in needed:
        needed += sorted(names_in(ast.unparse(helpers[name])) & helpers.keys() - {*needed})
    return [ast.unparse(helpers[name]) for name in reversed(needed)]
