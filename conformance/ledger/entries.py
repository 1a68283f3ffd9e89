"""The known causes, and the refusals that count as `unsupported`."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name, matches, may_match_grid
from ..errors import UsageError, suggest
from ..paths import reference_of
from ..records.observation import Stage
from ..records.verdicts import WRONG_OUTPUTS, FailureVerdict, Finding, Verdict
from . import when as ledger_when
from .record import Record

# `documentation`: the behaviour is meant, and the docs say otherwise. `limit`: a third party's.
Status = Literal["bug", "documentation", "intended", "limit"]


class Cover(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Some of the findings that a cause explains."""

    cases: list[str]
    runners: list[str]
    verdict: FailureVerdict
    stage: Stage | None = None
    error: str | None = None
    when: str | None = None

    def selects(self, case: CaseInfo, runner: str, sizes: dict[str, int] | None) -> bool:
        if not any(names_runner(pattern, runner) for pattern in self.runners):
            return False
        if not any(names_case(pattern, case) for pattern in self.cases):
            return False
        try:
            return self.when is None or ledger_when.holds(self.when, case, sizes)
        except (TypeError, LookupError, ValueError, ArithmeticError, ledger_when.Refused) as error:
            raise UsageError(
                f"The ledger's `when = {self.when!r}` fails on {case.id}: {error}"
            ) from None

    def covers(self, case: CaseInfo, runner: str, finding: Finding) -> bool:
        return self.has_symptom(runner, finding) and self.selects(case, runner, finding.sizes)

    def has_symptom(self, runner: str, finding: Finding) -> bool:
        return (
            finding.verdict == self.verdict
            and self.stage in (None, finding.stage)
            # Wrong outputs are no excuse for a wrong name, or for a spoilt original.
            and (self.error is not None or finding.check not in ("interface", "original"))
            and (self.error is None or mentions(self.error, f"{finding.detail}\n{finding.error}"))
            and any(names_runner(pattern, runner) for pattern in self.runners)
        )


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    title: str
    fault: Literal["keras", "backend", "exporter", "runtime", "library"]
    example: str
    runner: str
    covers: list[Cover]
    project: str = "keras"  # Whose tracker it belongs in.
    versions: dict[str, str] = {}
    upstream: str | None = None
    repeats: bool = True  # False if its cells have other wrong outputs each time.
    status: Status = "bug"
    place: str | None = None  # As `file:function`, with the file's path below `keras/src`.
    mechanism: str | None = None
    searched: bool = False  # Whether anybody has looked for an upstream report.
    formerly: list[str] = []  # The ids of entries that were merged into this one.
    passed_in: str | None = None  # For a regression: an older Keras on which its example passes.
    commit: str | None = None  # And the commit of Keras that broke it.
    project_version: str | None = None  # Of a third party's package, on which it was verified.
    every_cpu: bool = True  # False if its example fails only on some CPUs.
    slight: bool = False  # Its wrong values are off by less than a thousandth of their scale.

    @property
    def always_shows(self) -> bool:
        """Whether a pass of its example proves that the fault is gone."""
        return self.repeats and self.every_cpu

    @property
    def since(self) -> Version | None:
        """The oldest Keras that it applies to."""
        return self.first_release("keras")

    def first_release(self, package: str) -> Version | None:
        return max(self._bounds(package, ">="), default=None)

    @property
    def fixed_in(self) -> tuple[str, Version] | None:
        """The package and the release that ended it."""
        ends = ((name, min(at)) for name in self.versions if (at := self._bounds(name, "<")))
        return next(ends, None)

    def _bounds(self, package: str, operator: str) -> list[Version]:
        bounds = SpecifierSet(self.versions.get(package, ""))
        return [Version(bound.version) for bound in bounds if bound.operator == operator]

    def is_called(self, pattern: str) -> bool:
        return any(matches(pattern, name) for name in (self.id, *self.formerly))

    def applies_to(self, versions: Mapping[str, str]) -> bool:
        # A dev build counts as the release that it leads up to.
        return all(
            package in versions and Version(versions[package]).base_version in SpecifierSet(allowed)
            for package, allowed in self.versions.items()
        )


class Refusal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    runners: list[str]
    error: str
    documented: str
    cases: tuple[str, ...] = ("*",)

    def selects(self, case: CaseInfo, runner: str) -> bool:
        here = any(names_runner(pattern, runner) for pattern in self.runners)
        return here and any(names_case(pattern, case) for pattern in self.cases)


_Covers = list[tuple[Entry, Cover]]


@dataclass(frozen=True)
class Ledger:
    entries: list[Entry] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    records: tuple[Record, ...] = ()
    own: frozenset[str] = frozenset()  # The ids of the entries that are not built in.
    _near: dict[tuple[str, str], _Covers] = field(default_factory=dict, compare=False, init=False)

    def for_versions(self, versions: Mapping[str, str]) -> "Ledger":
        return replace(self, entries=[each for each in self.entries if each.applies_to(versions)])

    @property
    def open_entries(self) -> list[Entry]:
        """A built-in entry that a release has fixed stays only to name its cause on older ones."""
        return [each for each in self.entries if each.id in self.own or not each.fixed_in]

    def entry(self, name: str) -> Entry:
        return next(entry for entry in self.entries if entry.id == name)

    def verdicts_at(self, case: CaseInfo, runner: str, sizes: dict[str, int]) -> set[Verdict]:
        """The verdicts that some entry would explain there."""
        covers = self.covers_near(runner, case.grid)
        return {cover.verdict for _, cover in covers if cover.selects(case, runner, sizes)}

    def claims(self, case: CaseInfo, runner: str) -> bool:
        """Whether an entry or a refusal could excuse some failure of this cell."""
        # Where the reference raises, every other path's failure is put down to it.
        followed = str(reference_of(runner.partition("/")[0]))
        return any(refusal.selects(case, runner) for refusal in self.refusals) or any(
            self.verdicts_at(case, runner, sizes)
            or "error" in self.verdicts_at(case, followed, sizes)
            for sizes in case.sizes
        )

    def explain(self, case: CaseInfo, runner: str, finding: Finding) -> str | None:
        covers = self.covers_near(runner, case.grid)
        return next((e.id for e, cover in covers if cover.covers(case, runner, finding)), None)

    def with_same_words(self, runner: str, finding: Finding) -> Entry | None:
        """The one entry whose error text fits best, whatever its cases. It excuses nothing."""
        found = [
            (len(cover.error), entry)
            for entry, cover in self.covers_near(runner)
            if cover.error and cover.has_symptom(runner, finding)
        ]
        longest = max((length for length, _ in found), default=0)
        closest = {entry.id: entry for length, entry in found if length == longest}
        return closest.popitem()[1] if len(closest) == 1 else None

    def lists_as_wrong(self, case: CaseInfo, runner: str, sizes: dict[str, int]) -> bool:
        return any(
            cover.verdict in ("wrong_value", "wrong_shape") and cover.selects(case, runner, sizes)
            for _, cover in self.covers_near(runner, case.grid)
        )

    def lists_as_hanging(self, case: CaseInfo, runner: str) -> bool:
        return any(
            cover.verdict == "timeout" and cover.selects(case, runner, None)
            for _, cover in self.covers_near(runner, case.grid)
        )

    def lists_as_fatal(self, case: CaseInfo, runner: str) -> bool:
        return any(
            cover.verdict in ("timeout", "crash") and cover.selects(case, runner, None)
            for _, cover in self.covers_near(runner, case.grid)
        )

    def lists_as_unsteady(self, case: CaseInfo, runner: str, finding: Finding) -> bool:
        """Whether the outputs may be garbage there, whichever entry explains the finding."""
        covers = (
            cover for entry, cover in self.covers_near(runner, case.grid) if not entry.repeats
        )
        rows = case.sizes if finding.sizes is None else [finding.sizes]
        return any(
            cover.verdict in WRONG_OUTPUTS
            and finding.verdict in (cover.verdict, "inconclusive")
            and any(cover.selects(case, runner, sizes) for sizes in rows)
            for cover in covers
        )

    def refusal(self, case: CaseInfo, runner: str, error: str) -> Refusal | None:
        found = (each for each in self.refusals if each.selects(case, runner))
        return next((each for each in found if mentions(each.error, error)), None)

    def covers_near(self, runner: str, grid: str = "") -> _Covers:
        """Those that may select a case of this grid; with no grid, of any."""
        if (runner, grid) in self._near:
            return self._near[runner, grid]
        if grid:
            near = [
                p
                for p in self.covers_near(runner)
                if any(may_match_grid(c, grid) for c in p[1].cases)
            ]
        else:
            every = ((entry, cover) for entry in self.entries for cover in entry.covers)
            near = [p for p in every if any(names_runner(r, runner) for r in p[1].runners)]
        return self._near.setdefault((runner, grid), near)


def names_case(pattern: str, case: CaseInfo) -> bool:
    """In a ledger, `family/name` is all of that grid, and `family/name[]` its first case."""
    return matches(pattern, case.grid) or matches(pattern, case.id) or pattern == f"{case.id}[]"


@functools.cache
def names_runner(pattern: str, runner: str) -> bool:
    """And a bare `backend/path` stands for that runner with any options."""
    return matches(pattern, runner) or matches(pattern, runner.partition("[")[0])


def mentions(pattern: str, text: str) -> bool:
    position = 0
    for piece in pattern.split("*"):
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return True


def misspelt_name(entries: Iterable[Entry], cases: Sequence[CaseInfo]) -> str | None:
    """A name that a case lacks is `None`, so a misspelt one would make `!=` cover everything."""
    by_grid = defaultdict(list)
    for case in cases:
        by_grid[case.grid].append(case)
    for entry in entries:
        for cover in (cover for cover in entry.covers if cover.when):
            grids = (g for g in by_grid if any(_may_name(pattern, g) for pattern in cover.cases))
            near = [case for grid in grids for case in by_grid[grid]]
            unknown, offered = ledger_when.unknown_names(cover.when or "", near)
            if near and unknown:
                return (
                    f"The ledger entry '{entry.id}' has '{min(unknown)}' in its `when`, and none"
                    f" of its cases has that argument or dimension.{suggest(min(unknown), offered)}"
                )
    return None


def _may_name(pattern: str, grid: str) -> bool:
    """Whether the pattern may name some case of the grid."""
    return matches(grid_name(pattern), grid) or ("*" in pattern and may_match_grid(pattern, grid))
