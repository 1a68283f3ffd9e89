"""A record's cases, and the lines that hold them.

A line has one case's id, the paths that did one and the same thing, and what that was. So a diff
can be read without the lines around it, and `grep` finds a case.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from .fingerprint import Mark

Versions = dict[str, str]
_Outcome = Literal["passes", "marks", "varies", "absent"]


class CaseRecord(msgspec.Struct):
    """One backend's cells of one case. Each is named by its path, with any options."""

    case: str
    fit: str  # Of the case's sizes and inputs, to notice that it has been edited.
    passes: list[str] = []
    marks: dict[str, list[Mark]] = {}
    # What a cell says in an environment that lacks a package. It may be judged in another.
    absent: dict[str, list[Mark]] = {}
    # For a cell that was recorded under other versions than the file states: those that differ.
    versions: dict[str, Versions] = {}
    varies: list[str] = []  # The paths whose marks are of several machines.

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
    case: str
    fit: str
    outcome: _Outcome
    paths: list[str]
    marks: list[Mark] = []
    other_versions: int | None = None  # Their place in the list that the file's first line has.


def to_lines(cases: Iterable[CaseRecord], others: Sequence[Versions]) -> Iterator[list[object]]:
    for each in sorted(cases, key=lambda each: each.case):
        cells: list[tuple[_Outcome, str, list[Mark]]] = [("passes", p, []) for p in each.passes]
        for path, marks in sorted(each.marks.items()):
            cells.append(("varies" if path in each.varies else "marks", path, marks))
        cells += [("absent", path, marks) for path, marks in sorted(each.absent.items())]
        alike = defaultdict(list)
        for outcome, path, marks in cells:
            own = each.versions.get(path) if outcome != "absent" else None
            alike[outcome, tuple(marks), others.index(own) if own else None].append(path)
        for (outcome, shared, place), paths in alike.items():
            rest = [shared, place] if place is not None else [shared] if shared else []
            yield [each.case, each.fit, outcome, paths, *rest]


def from_lines(text: str, others: Sequence[Versions]) -> dict[str, CaseRecord]:
    cases: dict[str, CaseRecord] = {}
    for line in msgspec.json.Decoder(_Line).decode_lines(text):
        each = cases.get(line.case) or cases.setdefault(line.case, CaseRecord(line.case, line.fit))
        if line.outcome == "passes":
            each.passes = sorted(each.passes + line.paths)
        else:
            held = each.absent if line.outcome == "absent" else each.marks
            held.update(dict.fromkeys(line.paths, line.marks))
            each.varies += line.paths if line.outcome == "varies" else []
        if line.other_versions is not None:
            if line.other_versions not in range(len(others)):
                raise msgspec.DecodeError(f"{line.case} names versions that its first line lacks")
            each.versions.update(dict.fromkeys(line.paths, others[line.other_versions]))
    return cases
