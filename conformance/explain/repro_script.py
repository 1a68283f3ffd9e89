"""Writes a repro: a script with nothing of ours in it, and the same as a test for Keras's suite."""

import keyword
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .. import trees
from ..cases import variants
from ..paths import path_named
from .repro_assertion import Ending, ending
from .repro_parts import ReproParts
from .shrink import FailingCell
from .value_source import quoted

_WIDTH = 100
_STANDARD = ("faulthandler", "os", "subprocess", "sys", "tempfile")
_TAKEN = {"x", "model", "rng", "actual", "expected", "example", "keras", "layers", "ops", "np"}


@dataclass(frozen=True)
class Repro:
    backend: str
    imports: list[str]
    definitions: list[str]
    settings: list[tuple[str, str, str]]  # Of `keras.config`: name, value, and default.
    sizes: dict[str, int]
    body: list[str]
    writes_files: bool
    guard: list[str]  # Turns a crash or a hang into exit code 1.
    ending: Ending
    backend_source: str = ""

    def script(self) -> str:
        sizes = [f"{', '.join(self.sizes)} = {', '.join(map(str, self.sizes.values()))}"]
        code = [
            *(f"keras.config.set_{name}({value})" for name, value, _ in self.settings),
            *(["os.chdir(tempfile.mkdtemp())"] if self.writes_files else []),
            *(sizes if self.sizes else []),
            *self.body,
        ]
        backend = self.backend_source or quoted(self.backend)
        blocks = [
            _standard_imports([*self.guard, *self.definitions, *code, "os."]),
            [f'os.environ["KERAS_BACKEND"] = {backend}', *self.guard],
            self._third_party(code),
            *([definition] for definition in self.definitions),
            code,
        ]
        return "\n\n".join("\n".join(map(_wrapped, block)) for block in blocks) + "\n"

    def test(self) -> str:
        setup = []
        for name, value, default in self.settings:
            setter = f"keras.config.set_{name}"
            setup += [f"{setter}({value})", f"self.addCleanup({setter}, {default})"]
        if self.writes_files:
            setup += [
                "folder = self.enter_context(tempfile.TemporaryDirectory())",
                "self.addCleanup(os.chdir, os.getcwd())",
                "os.chdir(folder)",
            ]
        label = "_".join(f"{name}_{size}" for name, size in self.sizes.items()) or "fixed_sizes"
        code = "\n".join(map(_wrapped, [*setup, *self.body]))
        head = [
            "class ReproTest(parameterized.TestCase):",
            f"    @parameterized.named_parameters({ ({'testcase_name': label, **self.sizes})!r})",
            f'    @absltest.skipUnless(keras.config.backend() == "{self.backend}", "its backend")',
            f"    def test_repro({', '.join(['self', *self.sizes])}):",
        ]
        blocks = [
            _standard_imports([*setup, *self.definitions, *self.body]),
            [*self._third_party(self.body), "from absl.testing import absltest, parameterized"],
            *([definition] for definition in self.definitions),
            [*head, textwrap.indent(code, " " * 8)],
            ['if __name__ == "__main__":', "    absltest.main()"],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def _third_party(self, code: list[str]) -> list[str]:
        text = "\n".join([*self.definitions, *code])
        own = [name for name in ("layers", "ops") if re.search(rf"(?<![\w.]){name}\.", text)]
        lines = dict.fromkeys(["import keras", "import numpy as np", *self.imports])
        used = [line for line in lines if re.search(rf"(?<![\w.]){line.split()[-1]}\.", text)]
        # Old Keras crashes if it imports TensorFlow before torch.
        first = sorted(used, key=lambda line: line != "import torch")
        return [*first, *([f"from keras import {', '.join(own)}"] if own else [])]


def write(
    failing: FailingCell, parts: ReproParts, timeout: float, *, history: bool = False
) -> Repro:
    """With `history`, it first makes the calls that the cell made before the one that failed."""
    case, finding, scene = failing.cell.case, failing.finding, parts.scene
    program = failing.program or parts.program
    assert program is not None
    path = path_named(failing.cell.runner.path).script(scene)
    names = ["inputs"] if len(scene.names) == 1 else [_identifier(n) for n in scene.names]
    statements, outputs = program.lines(names)
    body = [f"keras.utils.set_random_seed({parts.seed})"] if case.training else []
    for name, given, tensor in zip(names, scene.names, scene.tensors, strict=True):
        shape = tensor.symbolic_shape
        arguments = [str(shape[1:]) if shape[:1] == (None,) else f"batch_shape={shape}"]
        arguments += [f'dtype="{tensor.dtype}"'] if tensor.dtype != "float32" else []
        # Runtimes take several inputs by name, and put names in their errors.
        arguments += [f"name={quoted(given)}"] if len(names) > 1 or finding.stage else []
        body.append(f"{name} = keras.Input({', '.join(arguments)})")
    if finding.stage is not None:
        body.insert(0, 'print("expected: it runs", flush=True)')
    if parts.returns_model:
        ones = [f'np.ones({t.shape(scene.traced)}, "{t.dtype}")' for t in scene.tensors]
        body += [*statements, f"model = {outputs}", f"model({_packed(scene.inputs, ones)})"]
        body.append(f"symbolic = {_packed(scene.inputs, names)}")
    else:
        body += [*statements, f"model = keras.Model({_packed(scene.inputs, names)}, {outputs})"]
    end = ending(failing, parts, path)
    if finding.stage == "build" and finding.sizes is None:
        end = Ending(['print("actual:   it runs")'])
    else:
        if finding.stage == "build":  # Keras's inference for static inputs raised.
            symbolic = "keras.tree.map_structure(lambda a: keras.KerasTensor(a.shape, a.dtype), x)"
            end = Ending([f"model({symbolic})", 'print("actual:   it runs")'])
        body += ["", *_data(failing, parts, path.prepare), "", *path.prepare]
    if history:
        body += _earlier_calls(failing, parts, path.run)
        end = replace(end, error=None)  # How wrong it is then depends on what was left in memory.
    body += end.lines
    text = "\n".join(body)
    return Repro(
        backend=scene.backend,
        imports=[*program.imports, *(f"import {module}" for module in path.imports)],
        definitions=_needed((*program.definitions, *path.definitions), text),
        settings=_settings(case.variant),
        sizes={
            name: size
            for name, size in failing.sizes.items()
            if re.search(rf"[( ]{name}[,)]", text)
        },
        body=body,
        writes_files=bool(path.prepare or path.pairs),
        guard=_guard(finding.verdict, timeout),
        ending=end,
        backend_source=path.backend,
    )


def _data(failing: FailingCell, parts: ReproParts, prepare: Sequence[str]) -> list[str]:
    structure, path = parts.scene.inputs, path_named(failing.cell.runner.path)
    lines = [f"rng = np.random.default_rng({parts.seed})"]
    if parts.weights:
        lines.append(f"model.set_weights([{', '.join(parts.weights)}])")
    if parts.finalize:
        lines += [
            "for each in model._flatten_layers():",
            '    if each.weights and hasattr(each, "finalize_state"):',
            "        each.finalize_state()",
        ]
    lines.append(f"x = {_packed(structure, parts.inputs)}")
    if "string" in failing.cell.case.dtypes and parts.scene.backend == "tensorflow":
        lines.append("x = keras.tree.map_structure(keras.ops.convert_to_tensor, x)")
    rejected = failing.finding.check == "rejection"
    if rejected or any(re.search(r"\bexample\b", line) for line in prepare):
        lines.append(f"example = {_packed(structure, parts.example)}")
    if not path.is_keras and any("model.export(" in line for line in prepare):
        fed = "example" if rejected else "x"
        lines.append(f"model({fed}, training=False)  # Only a model that has run can be exported.")
        if failing.cell.case.repeat > 1:
            lines.append(
                '[each.reset_state() for each in model.layers if hasattr(each, "reset_state")]'
            )
    return lines


def _earlier_calls(failing: FailingCell, parts: ReproParts, run: str) -> list[str]:
    rows, failed = failing.cell.case.sizes, failing.finding.sizes
    rows = rows[: rows.index(failed)] if failed else rows  # A worker that dies does not say where.
    return [
        f"for shapes in {[[t.shape(row) for t in parts.scene.tensors] for row in rows]}:",
        "    resized = list(map(np.resize, keras.tree.flatten(x), shapes))",
        "    try:  # The fault needs these calls, however they end.",
        f"        (lambda x: {run})(keras.tree.pack_sequence_as(x, resized))",
        "    except Exception:",
        "        pass",
    ]


def has_history(failing: FailingCell) -> bool:
    return failing.finding.stage in (None, "run") and len(failing.cell.case.sizes) > 1


def _settings(variant: tuple[str, ...]) -> list[tuple[str, str, str]]:
    found = []
    if "global_channels_first" in variant:
        found.append(("image_data_format", '"channels_first"', '"channels_last"'))
    if policy := variants.on_axis(variant, "policy"):
        found.append(("dtype_policy", f'"{policy}"', '"float32"'))
    return found


def _guard(verdict: str, timeout: float) -> list[str]:
    if verdict == "timeout":
        return [f"faulthandler.dump_traceback_later({timeout:g}, exit=True)  # It hangs."]
    crash = [
        'if "child" not in sys.argv:  # It crashes, so it runs in a process of its own.',
        '    code = subprocess.run([sys.executable, __file__, "child"]).returncode',
        '    sys.exit(f"the process ended with code {code}" if code else 0)',
    ]
    return crash if verdict == "crash" else []


def _needed(definitions: tuple[str, ...], text: str) -> list[str]:
    """Those that the shrunken model still uses. Each comes after what it depends on."""
    kept: list[str] = []
    for definition in reversed(definitions):
        name = re.search(r"^(?:def |class )?(\w+)", definition, re.MULTILINE)
        if name and re.search(rf"\b{name[1]}\b", "\n".join([text, *kept])):
            kept.insert(0, definition)
    return kept


def _identifier(name: str) -> str:
    word = re.sub(r"\W", "_", name)
    clashes = word in _TAKEN or keyword.iskeyword(word) or re.fullmatch(r"(y|layer)\d*|\d.*", word)
    return f"input_{word}" if clashes else word


def _packed(structure: object, sources: list[str]) -> str:
    marks = [f"\0{index}\0" for index in range(len(sources))]
    text = repr(trees.pack(structure, marks))
    return re.sub(r"'\\x00(\d+)\\x00'", lambda found: sources[int(found[1])], text)


def _standard_imports(code: list[str]) -> list[str]:
    return [
        f"import {name}" for name in _STANDARD if any(re.search(rf"\b{name}\.", c) for c in code)
    ]


def _wrapped(line: str) -> str:
    """Breaks a long line after commas that stand inside brackets and outside strings."""
    if len(line) <= _WIDTH or "\n" in line:
        return line
    depth, cuts = 0, []
    for token in re.finditer(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()\[\]{}]|, """, line):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == ", " and depth > 0:
            cuts.append((depth, token.end()))
    rows, start, indent = [], 0, " " * (len(line) - len(line.lstrip()) + 4)
    while len(line) - start > _WIDTH - len(indent):
        fitting = [(d, end) for d, end in cuts if start + 30 < end <= start + _WIDTH - len(indent)]
        if not fitting:
            break
        end = min(fitting, key=lambda cut: (cut[0], -cut[1]))[1]
        rows.append(line[start:end].rstrip())
        start = end
    return f"\n{indent}".join([*rows, line[start:]])
