"""Writes a repro: a script with nothing of ours in it, and the same as a test for Keras's suite."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..cases.case_info import CaseInfo
from ..paths import Role, Runner, path_named
from . import model_source
from .repro_assertion import IT_RAN, Ending, ending, watched
from .repro_parts import ReproParts
from .shrink import FailingCell
from .value_source import quoted

_WIDTH = 100
_STANDARD = ("contextlib", "faulthandler", "os", "subprocess", "sys", "tempfile")


@dataclass(frozen=True)
class EarlierCell:
    """A cell that must run first, for what it leaves in the process."""

    case: CaseInfo
    runner: Runner
    parts: ReproParts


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
    opening: tuple[str, ...] = ()  # What the script prints before anything can raise.

    def script(self) -> str:
        code = [
            *(f"keras.config.set_{name}({value})" for name, value, _ in self.settings),
            *(["os.chdir(tempfile.mkdtemp())"] if self.writes_files else []),
            *self._sizes(),
            *self.opening,
            *self.body,
            *self.ending.in_script,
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

    def test(self, name: str, backends: Sequence[str]) -> str:
        """It is skipped outside `backends`, unless that is empty."""
        setup = []
        if backends:
            setup += [
                f"if keras.config.backend() not in {tuple(backends)}:",
                f'    self.skipTest("These calls are for {", ".join(backends)}.")',
            ]
        for setting, value, default in self.settings:
            setter = f"keras.config.set_{setting}"
            setup += [f"{setter}({value})", f"self.addCleanup({setter}, {default})"]
        if self.writes_files:
            setup += [
                "folder = self.get_temp_dir()",
                "self.addCleanup(os.chdir, os.getcwd())",
                "os.chdir(folder)",
            ]
        code = [*setup, *self._sizes(), *self.body, *self.ending.in_test]
        head = ["class ReproTest(testing.TestCase):", f"    def test_{name}(self):"]
        blocks = [
            _standard_imports([*code, *self.definitions]),
            [
                *self._third_party(code),
                "from absl.testing import absltest",
                "from keras.src import testing",
            ],
            *([_wrapped(definition)] for definition in self.definitions),
            [*head, *(_wrapped(textwrap.indent(line, " " * 8)) for line in code)],
            ['if __name__ == "__main__":', "    absltest.main()"],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def _sizes(self) -> list[str]:
        names, sizes = ", ".join(self.sizes), ", ".join(map(str, self.sizes.values()))
        return [f"{names} = {sizes}"] if names else []

    def _third_party(self, code: list[str]) -> list[str]:
        text = "\n".join([*self.definitions, *code])
        own = [name for name in ("layers", "ops") if re.search(rf"(?<![\w.]){name}\.", text)]
        others = (line for line in self.imports if line.removeprefix("import ") not in _STANDARD)
        lines = dict.fromkeys(["import keras", "import numpy as np", *others])
        used = [line for line in lines if re.search(rf"(?<![\w.]){line.split()[-1]}\.", text)]
        # Old Keras crashes if it imports TensorFlow before torch.
        first = sorted(used, key=lambda line: line != "import torch")
        return [*first, *([f"from keras import {', '.join(own)}"] if own else [])]


def write(
    failing: FailingCell,
    parts: ReproParts,
    timeout: float,
    *,
    history: bool = False,
    earlier: Sequence[EarlierCell] = (),
) -> Repro:
    """With `history`, it first makes the calls that were made before the one that failed."""
    case, finding, scene = failing.cell.case, failing.finding, parts.scene
    program = failing.program or parts.program
    assert program is not None
    path = path_named(failing.cell.runner.path).script(scene)
    body = model_source.building(parts, program, named=finding.stage is not None)
    end = ending(failing, parts, path)
    if finding.stage == "build" and finding.sizes is None:
        end = Ending([], [IT_RAN])
    else:
        if finding.stage == "build":  # Keras's inference for static inputs raised.
            symbolic = "keras.tree.map_structure(lambda a: keras.KerasTensor(a.shape, a.dtype), x)"
            end = Ending([f"model({symbolic})"], [IT_RAN])
        data = _data(case, failing.cell.runner, parts, rejected=finding.check == "rejection")
        readying, saving = path.prepare[: path.readying], path.prepare[path.readying :]
        body += ["", *data, "", *readying, *watched(failing, saving)]
    if history and has_history(failing):
        # A worker that dies does not say where.
        rows = case.sizes[: case.sizes.index(finding.sizes)] if finding.sizes else case.sizes
        body += _calls_at(rows, parts, path.run)
    if history:
        end = replace(end, error=None)  # How wrong it is then depends on what was left in memory.
    body += end.lines
    own = "\n".join(body)
    settings = model_source.settings(case.variant)
    first = [line for cell in earlier for line in _earlier_cell(cell, settings, history)]
    paths = [*(path_named(c.runner.path).script(c.parts.scene) for c in earlier), path]
    sources = [*(c.parts.program for c in earlier), program, parts.twin and parts.twin.program]
    sources.append(parts.formula)
    programs = [each for each in sources if each]
    definitions = [
        *(definition for each in programs for definition in each.definitions),
        *(definition for each in paths for definition in each.definitions),
        *parts.watching,
    ]
    return Repro(
        backend=scene.backend,
        imports=[
            *(line for each in programs for line in each.imports),
            *(f"import {module}" for each in paths for module in each.imports),
        ],
        definitions=_needed(tuple(dict.fromkeys(definitions)), "\n".join([*first, own])),
        settings=settings,
        sizes={
            name: size for name, size in failing.sizes.items() if re.search(rf"[( ]{name}[,)]", own)
        },
        body=[*first, *body],
        writes_files=any(each.prepare or each.pairs for each in paths),
        guard=_guard(finding.verdict, timeout),
        ending=end,
        backend_source=path.backend,
        opening=('print("expected: it runs", flush=True)',) if finding.stage else (),
    )


def _data(
    case: CaseInfo, runner: Runner, parts: ReproParts, *, rejected: bool = False
) -> list[str]:
    path = path_named(runner.path)
    prepare = path.script(parts.scene).prepare
    lines = [*model_source.weights(parts), *model_source.inputs(parts)]
    if rejected or any(re.search(r"\bexample\b", line) for line in prepare):
        lines.append(f"example = {model_source.packed(parts.scene.inputs, parts.example)}")
    if path.shipped and not path.is_keras:  # These are the formats of `model.export`.
        fed = "example" if rejected else "x"
        lines.append(f"model({fed}, training=False)  # Only a model that has run can be exported.")
        if case.repeat > 1:
            lines.append(
                '[each.reset_state() for each in model.layers if hasattr(each, "reset_state")]'
            )
    return lines


def _earlier_cell(
    cell: EarlierCell, later_settings: list[tuple[str, str, str]], history: bool
) -> list[str]:
    """Builds and calls it in a function, so that it leaves no variable to the failing model."""
    case, parts = cell.case, cell.parts
    assert parts.program is not None
    path = path_named(cell.runner.path).script(parts.scene)
    lines = model_source.building(parts, parts.program)
    if cell.runner.role is not Role.INFERENCE:
        lines += [*_data(case, cell.runner, parts), *path.prepare]
        lines += _calls_at(case.sizes, parts, path.run) if history else [path.run]
    text = "\n".join(lines)
    sizes = [f"{n} = {s}" for n, s in case.sizes[0].items() if re.search(rf"[( ]{n}[,)]", text)]
    own = model_source.settings(case.variant)
    return [
        "def earlier_model():",
        *(textwrap.indent(line, "    ") for line in [*sizes, *lines]),
        "",
        *_switch(later_settings, own),
        "try:  # The fault needs what this leaves in the process, however it ends.",
        "    earlier_model()",
        "except Exception:",
        "    pass",
        *_switch(own, later_settings),
        "",
    ]


def _switch(old: list[tuple[str, str, str]], new: list[tuple[str, str, str]]) -> list[str]:
    """Takes `keras.config` from one variant's settings to another's."""
    values = {name: default for name, _, default in old} | {name: value for name, value, _ in new}
    return [] if old == new else [f"keras.config.set_{n}({value})" for n, value in values.items()]


def _calls_at(rows: Sequence[dict[str, int]], parts: ReproParts, run: str) -> list[str]:
    return [
        f"for shapes in {[[t.shape(row) for t in parts.scene.tensors] for row in rows]}:",
        "    resized = list(map(np.resize, keras.tree.flatten(x), shapes))",
        "    try:  # The fault needs these calls, however they end.",
        f"        (lambda x: {run})(keras.tree.pack_sequence_as(x, resized))",
        "    except Exception:",
        "        pass",
    ]


def fallbacks(
    failing: FailingCell, parts: ReproParts, *, earlier: bool = False
) -> list[tuple[ReproParts, bool]]:
    """The parts and the `history` of each script to try. The easiest to read comes first."""
    stated = replace(parts, formula=None)
    return [
        *([(parts, False)] if parts.formula else []),
        (stated, False),
        *([(stated, True)] if earlier or has_history(failing) else []),
    ]


def has_history(failing: FailingCell) -> bool:
    return failing.finding.stage in (None, "run") and len(failing.cell.case.sizes) > 1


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


def _standard_imports(code: list[str]) -> list[str]:
    return [
        f"import {name}" for name in _STANDARD if any(re.search(rf"\b{name}\.", c) for c in code)
    ]


def _wrapped(line: str) -> str:
    """Breaks a long line after commas that stand inside brackets and outside strings."""
    if len(line) <= _WIDTH or '"""' in line or "'''" in line:
        return line
    if "\n" in line:
        return "\n".join(map(_wrapped, line.split("\n")))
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
