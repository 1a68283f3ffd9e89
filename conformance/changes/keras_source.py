"""Reads Keras's source, and finds what differs between two copies of it."""

import ast
import copy
import difflib
import functools
import importlib.util
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..environment import Keras
from ..errors import UsageError

_WORD = re.compile(r"\w+")
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_IN_A_BACKEND = re.compile(r"backend/(?!common/)(\w+)/")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Unit:
    """A function with all that is nested in it, or one statement outside any function."""

    file: str  # Below `keras/src`.
    line: int
    scope: str  # The class that it stands in, if any.
    function: str  # Its qualified name. Empty for a statement.
    text: str  # Without comments, docstrings or layout.
    binds: frozenset[str]
    is_import: bool = False
    span: tuple[int, int] = (0, 0)  # A function's first and last line, with its decorators.
    # The first line, last line and text of each statement in a function, or of its head alone.
    statements: tuple[tuple[int, int, str], ...] = ()

    @property
    def name(self) -> str:
        """As the map has it."""
        return f"{self.file}:{self.function}"

    @property
    def place(self) -> str:
        what = self.function or self.text.partition("\n")[0][:60]
        return f"keras/src/{self.file}:{self.line} {what}"

    @property
    def is_cached(self) -> bool:
        return bool(self.function) and "cache" in self.text.partition("def ")[0]

    def leading_to(self, lines: Sequence[int]) -> list[str]:
        """The statements that begin on these lines, and the conditions that they stand under."""
        found, depth = [], 0
        for line, _, text in reversed(self.statements[1:]):
            indent = len(text) - len(text.lstrip())
            if line in lines or indent < depth:
                found += [text.strip()] * bool(line)
                depth = indent + (not line)  # An `else` belongs to the `if` at its own depth.
        return found


@dataclass(frozen=True)
class Edit:
    unit: Unit  # As it is now, unless it was removed.
    words: frozenset[str]  # Those of the lines that differ, beside them and leading to them.
    removed: bool = False
    # The function on each side, with the first line of each statement that the other side lacks. A
    # property's getter and setter are two units of one name.
    before: tuple[tuple[Unit, tuple[int, ...]], ...] = ()
    after: tuple[tuple[Unit, tuple[int, ...]], ...] = ()


class KerasSource:
    def __init__(self, keras: Keras) -> None:
        installed = importlib.util.find_spec("keras") if keras.folder is None else None
        origin = installed.origin if installed else None
        self.package = Path(origin).parent if origin else Path(keras.folder or "", "keras")
        self.units = functools.cache(self._units)

    @functools.cached_property
    def contents(self) -> dict[str, bytes]:
        """Of each Python file in the package, by its path from there."""
        files = (file for file in self.package.rglob("*.py") if file.is_file())
        return {file.relative_to(self.package).as_posix(): file.read_bytes() for file in files}

    @property
    def files(self) -> list[str]:
        """Those below `keras/src` that are not tests."""
        return sorted(name.removeprefix("src/") for name in self.contents if is_source(name))

    def _units(self, file: str) -> list[Unit]:
        path = self.package / "src" / file
        try:
            tree = ast.parse(path.read_bytes() if path.is_file() else b"")
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None) or 1
            reason = getattr(error, "msg", error)
            raise UsageError(f"{path}:{line}: this is not valid Python: {reason}.") from None
        return list(_walk(_WithoutDocstrings().visit(tree).body, file, ""))

    def users(self, name: str, file: str | None = None) -> list[Unit]:
        """The units that mention a name, in one file or in all."""
        word = re.compile(rf"\b{re.escape(name)}\b")
        files = (
            [file]
            if file
            else [f for f in self.files if name.encode() in self.contents[f"src/{f}"]]
        )
        return [unit for each in files for unit in self.units(each) if word.search(unit.text)]

    def defines(self, function: str) -> bool:
        return self.place(function) is not None

    def place(self, name: str) -> str | None:
        """Where a function of the map is in this source, if it still is."""
        units = self.units(name.partition(":")[0])
        return next((unit.place for unit in units if unit.name == name), None)


def is_source(path: str) -> bool:
    return path.startswith("src/") and not path.endswith("_test.py")


def differing_files(base: KerasSource, now: KerasSource) -> list[str]:
    names = base.contents.keys() | now.contents.keys()
    return sorted(name for name in names if base.contents.get(name) != now.contents.get(name))


def backend_of(function: str) -> str:
    """Empty for code that all backends share."""
    return found[1] if (found := _IN_A_BACKEND.match(function)) else ""


def edits(base: KerasSource, now: KerasSource) -> list[Edit]:
    found: list[Edit] = []
    old: dict[str, list[Unit]] = defaultdict(list)
    new: dict[str, list[Unit]] = defaultdict(list)
    for file in (p.removeprefix("src/") for p in differing_files(base, now) if is_source(p)):
        found += _statement_edits(base.units(file), now.units(file))
        for units, source in ((old, base), (new, now)):
            for unit in (unit for unit in source.units(file) if unit.function):
                units[unit.name].append(unit)
    gone = {(backend_of(name), name.partition(":")[2]): name for name in old.keys() - new.keys()}
    functions = []
    for name in new:
        earlier = name if name in old else gone.pop((backend_of(name), name.partition(":")[2]), "")
        functions.append(_function_edit(old.get(earlier, []), new[name], moved=earlier != name))
    functions += [_function_edit(old[name], [], moved=False) for name in sorted(gone.values())]
    return [*filter(None, functions), *found]


def _function_edit(old: list[Unit], new: list[Unit], *, moved: bool) -> Edit | None:
    if not moved and [unit.text for unit in old] == [unit.text for unit in new]:
        return None
    before, after = ([each for unit in units for each in unit.statements] for units in (old, new))
    texts = [[text for _, _, text in side] for side in (before, after)]
    gone, come, near = [], [], []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, texts[0], texts[1], False).get_opcodes():
        if kind != "equal":
            gone += [line for line, _, _ in before[a:b] if line]
            come += [line for line, _, _ in after[c:d] if line]
            near += [*texts[0][max(a - 1, 0) : b + 1], *texts[1][max(c - 1, 0) : d + 1]]
    for units, lines in ((old, gone), (new, come)):
        near += [text for unit in units for text in unit.leading_to(lines)]
    return Edit(
        (new or old)[-1],
        frozenset(_WORD.findall(" ".join(near))),
        not new,
        tuple((unit, tuple(gone)) for unit in old),
        tuple((unit, tuple(come)) for unit in new),
    )


def _statement_edits(old: list[Unit], new: list[Unit]) -> Iterator[Edit]:
    old, new = ([unit for unit in units if not unit.function] for units in (old, new))
    before, after = ([(unit.scope, unit.text) for unit in units] for units in (old, new))
    for kind, a, b, c, d in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        if kind != "equal":
            rebound = {unit.binds for unit in new[c:d] if unit.binds}
            gone = [unit for unit in old[a:b] if unit.binds not in rebound]
            for unit in (*gone, *new[c:d]):
                yield Edit(unit, frozenset(_WORD.findall(unit.text)), removed=unit in gone)


def _walk(body: list[ast.stmt], file: str, scope: str) -> Iterator[Unit]:
    for node in body:
        if isinstance(node, _Definition | ast.ClassDef):
            name, binds = f"{scope}.{node.name}".lstrip("."), frozenset([node.name])
            if isinstance(node, ast.ClassDef):
                head = [*node.decorator_list, *node.bases, *node.keywords]
                text = f"class {node.name}({', '.join(map(ast.unparse, head))})"
                yield Unit(file, node.lineno, name, "", text, binds)
                yield from _walk(node.body, file, name)
            else:
                first = min(each.lineno for each in (node, *node.decorator_list))
                span, lines = (first, node.end_lineno or first), tuple(_statements([node], 0))
                text = "\n".join(text for _, _, text in lines)
                yield Unit(file, node.lineno, scope, name, text, binds, False, span, lines)
        elif isinstance(node, ast.If):  # Keras chooses between imports and classes in this way.
            parts = [unit for b in (node.body, node.orelse) for unit in _walk(b, file, scope)]
            bound = frozenset().union(*(unit.binds for unit in parts))
            yield Unit(file, node.lineno, scope, "", f"if {ast.unparse(node.test)}", bound)
            yield from parts
        elif not isinstance(node, ast.Pass):
            imports = isinstance(node, ast.Import | ast.ImportFrom)
            yield Unit(file, node.lineno, scope, "", ast.unparse(node), _bound(node), imports)


def _statements(body: Sequence[Any], depth: int) -> Iterator[tuple[int, int, str]]:
    for node in body:
        inner = [(name, getattr(node, name)) for name in _BLOCKS if getattr(node, name, None)]
        head = copy.copy(node)
        for name, _ in inner:
            setattr(head, name, [])
        first = getattr(node, "pattern", node).lineno
        inside = [getattr(each[0], "pattern", each[0]).lineno - 1 for _, each in inner[:1]]
        last = max(first, *inside or [getattr(node, "end_lineno", first)])
        yield first, last, "    " * depth + ast.unparse(head).strip()
        for name, block in inner:
            if name != "body":  # It has no line that runs.
                yield 0, -1, f"{'    ' * depth}{name}:"
            yield from _statements(block, depth + 1)


def _bound(statement: ast.stmt) -> frozenset[str]:
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias) and node.name != "*":
            names.add((node.asname or node.name).partition(".")[0])
    return frozenset(names)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node
