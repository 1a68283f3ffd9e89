"""A record's cases, and the lines that hold them.

The built-in record ships in the package, so nothing is said twice. A line with a grid's name is
followed by a line for each of its cases, and paths that did the same share their marks.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from ..cases.ids import grid_name
from .fingerprint import Mark

_Shared = list[tuple[list[str], list[Mark]]]


class CaseRecord(msgspec.Struct):
    """One backend's cells of one case. Each is named by its path, with any options."""

    case: str
    fit: str  # Of the case's sizes and inputs, to notice that it has been edited.
    passes: list[str] = []
    marks: dict[str, list[Mark]] = {}
    # What a cell says in an environment that lacks a package. It may be judged in another.
    absent: dict[str, list[Mark]] = {}
    # For a cell that was recorded under other versions than the file states: those that differ.
    versions: dict[str, dict[str, str]] = {}

    @property
    def paths(self) -> list[str]:
        return [*self.passes, *self.marks]

    def was_judged(self, path: str) -> bool:
        return path in self.passes or path in self.marks

    @property
    def is_in_doubt(self) -> bool:
        verdicts = {mark.verdict for marks in self.marks.values() for mark in marks}
        return bool(self.absent) or "inconclusive" in verdicts


class _Line(msgspec.Struct, array_like=True):
    after_grid: str  # The rest of the case's id.
    fit: str
    passes: list[str] = []
    marks: _Shared = []
    absent: _Shared = []
    versions: dict[str, dict[str, str]] = {}


def to_lines(cases: Iterable[CaseRecord]) -> Iterator[object]:
    ordered = sorted(cases, key=lambda each: (grid_name(each.case), each.case))
    for grid, members in itertools.groupby(ordered, lambda each: grid_name(each.case)):
        yield grid
        for each in members:
            cells = [each.passes, _share(each.marks), _share(each.absent), each.versions]
            while cells and not cells[-1]:
                cells.pop()
            yield [each.case.removeprefix(grid), each.fit, *cells]


def from_lines(text: str, version: int) -> Iterator[CaseRecord]:
    if version == 1:
        yield from msgspec.json.Decoder(CaseRecord).decode_lines(text)
        return
    grid = None
    for line in msgspec.json.Decoder(str | _Line).decode_lines(text):
        if isinstance(line, str):
            grid = line
        elif grid is None:
            raise msgspec.DecodeError("a case stands before the name of any grid")
        else:
            marks, absent = _by_path(line.marks), _by_path(line.absent)
            name = grid + line.after_grid
            yield CaseRecord(name, line.fit, line.passes, marks, absent, line.versions)


def _share(by_path: Mapping[str, list[Mark]]) -> _Shared:
    paths = defaultdict(list)
    for path in sorted(by_path):
        paths[tuple(by_path[path])].append(path)
    return [(names, list(marks)) for marks, names in paths.items()]


def _by_path(shared: _Shared) -> dict[str, list[Mark]]:
    return {path: marks for paths, marks in shared for path in paths}
