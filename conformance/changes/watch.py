"""Says which changed lines a cell or a script ran, from the arcs that its worker noted."""

import ast
import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..records.observation import Arc
from .keras_source import Edit, Unit

_MOST_LITERALS = 8


@dataclass(frozen=True, order=True)
class Spot:
    """A changed statement. That of a function's first line counts as run when the function does."""

    function: str  # As the map names it.
    line: int
    on_base: bool = False
    raises: bool = False


@dataclass(frozen=True)
class Reached:
    ways: frozenset[Hashable] = frozenset()  # The arcs, each with its side.
    spots: frozenset[Spot] = frozenset()
    functions: frozenset[str] = frozenset()

    def __add__(self, other: "Reached") -> "Reached":
        return Reached(
            self.ways | other.ways, self.spots | other.spots, self.functions | other.functions
        )


class _Side:
    def __init__(self, parts: Iterable[tuple[Unit, Sequence[int]]], *, on_base: bool) -> None:
        self._on_base = on_base
        self.spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._functions: dict[tuple[str, int], str] = {}
        self._spots: dict[tuple[str, int], Spot] = {}
        self._heads: dict[str, Spot] = {}
        for unit, changed in parts:
            self.spans[unit.file].append(unit.span)
            lines = range(unit.span[0], unit.span[1] + 1)
            self._functions |= {(unit.file, line): unit.name for line in lines}
            for first, last, text in (each for each in unit.statements if each[0] in changed):
                spot = Spot(unit.name, first, on_base, text.lstrip().startswith("raise"))
                self._spots |= {(unit.file, line): spot for line in range(first, last + 1)}
            if unit.line in changed:
                self._heads[unit.name] = Spot(unit.name, unit.line, on_base)
        self.all_spots = {*self._spots.values(), *self._heads.values()}
        self.reached = functools.lru_cache(4096)(self._reached)

    def _reached(self, arcs: frozenset[Arc]) -> Reached:
        lines = {(file, line) for file, _, line in arcs if line}
        functions = {self._functions[line] for line in lines if line in self._functions}
        spots = {self._spots[line] for line in lines if line in self._spots}
        spots |= {self._heads[name] for name in functions if name in self._heads}
        ways = frozenset((self._on_base, arc) for arc in arcs)
        return Reached(ways, frozenset(spots), frozenset(functions))


class Watch:
    """`users` are functions that did not change, but use a constant or a class that did."""

    def __init__(self, edits: Sequence[Edit], users: Sequence[Unit] = ()) -> None:
        functions = [edit for edit in edits if edit.unit.function]
        self.base = _Side((part for edit in functions for part in edit.before), on_base=True)
        own = [part for edit in functions for part in edit.after]
        self.tested = _Side([*((unit, ()) for unit in users), *own], on_base=False)
        self.words = frozenset().union(*(edit.words for edit in edits))
        self.files = " ".join(sorted({edit.unit.file for edit in edits}))
        self.literals = _literals(own + [part for edit in functions for part in edit.before])

    def on_base(self, arcs: frozenset[Arc]) -> Reached:
        return self.base.reached(arcs)

    def on_tested(self, arcs: frozenset[Arc]) -> Reached:
        return self.tested.reached(arcs)


def _literals(parts: Sequence[tuple[Unit, Sequence[int]]]) -> list[Any]:
    """The numbers and words compared on the way to a change, which an argument may have to be."""
    texts = [text for unit, changed in parts for text in unit.leading_to(changed)]
    found = {}
    for text in (text for text in texts if text.startswith(("if ", "while "))):
        for node in ast.walk(ast.parse(text.partition(" ")[2].removesuffix(":"))):
            value = node.value if isinstance(node, ast.Constant) else None
            if isinstance(value, int | float) or (isinstance(value, str) and value.isidentifier()):
                found[repr(value)] = value
    return list(found.values())[:_MOST_LITERALS]
