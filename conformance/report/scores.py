"""One conformance score for each backend and each export. docs/scores.md states the rule."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..paths import Runner, all_paths
from ..records.run_folder import Header
from ..records.verdicts import Result
from . import outcomes
from .subjects import subjects

RULE = "the share of Keras's layers, ops, losses and the like whose every cell passes"


@dataclass(frozen=True)
class Score:
    right: int
    total: int
    silent: int  # Of the others, those with a cell that is silently wrong.

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means all."""
        return f"{1000 * self.right // self.total / 10:g}%"

    @property
    def words(self) -> str:
        return f"{self.percent} ({self.right} of {self.total}; {self.silent} silently wrong)"


@dataclass(frozen=True)
class Scores:
    backends: dict[str, Score]
    runners: dict[str, Score]
    basis: str  # What a quoted score must name.
    obstacle: str  # Why they are no conformance scores, if they are not.

    @property
    def quotable(self) -> dict[str, Score]:
        """Each backend, and then its exports."""
        exports = {r: score for r, score in self.runners.items() if not Runner.parse(r).is_keras}
        found = {} if self.obstacle else self.backends | exports
        return dict(sorted(found.items(), key=lambda item: item[0].partition("/")))


def scores(
    results: Sequence[Result], cases: Mapping[str, CaseInfo], headers: Sequence[Header]
) -> Scores:
    # Options differ by tier and by what is installed, and other packages can add cases.
    counted = [result for result in results if not Runner.parse(result.runner).options]
    counted = [result for result in counted if cases[result.case].built_in] or counted
    subject = subjects(counted, cases)
    # A model that never builds shows no layer, and must not leave the count for that.
    shown = {cases[r.case].grid for r in counted if r.case in subject or r.verdict == "pass"}
    shown |= {cases[result.case].grid for result in counted if result.layers}
    subject |= {r.case: grid for r in counted if (grid := cases[r.case].grid) not in shown}
    by_runner: dict[str, list[Result]] = defaultdict(list)
    for result in (each for each in counted if each.case in subject):
        by_runner[result.runner].append(result)
    shared = shared_paths()
    backends = {
        backend: _score((r for path in shared for r in by_runner[f"{backend}/{path}"]), subject)
        for backend in dict.fromkeys(result.backend for result in counted)
        if all(f"{backend}/{path}" in by_runner for path in shared)
    }
    runners = {
        name: _score(found, subject)
        for name, found in by_runner.items()
        if any(result.verdict != "unavailable" for result in found)
    }
    return Scores(backends, runners, _basis(headers), next(filter(None, map(_gap, headers)), ""))


def shared_paths() -> list[str]:
    """A backend is scored on the paths that every backend has, so that two can be compared."""
    return [name for name, path in all_paths().items() if path.is_keras and "*" in path.costs]


def _score(results: Iterable[Result], subject: Mapping[str, str]) -> Score:
    found: dict[str, set[str]] = defaultdict(set)
    for result in results:
        found[subject[result.case]].add(outcomes.of_result(result))
    right = sum(each == {"pass"} for each in found.values())
    return Score(
        right, len(found), sum(not each.isdisjoint(outcomes.MISLEADING) for each in found.values())
    )


def _basis(headers: Sequence[Header]) -> str:
    first = headers[0]
    tiers = " and ".join(dict.fromkeys(header.tier for header in headers))
    tool = first.versions.get("keras-conformance", "")
    return f"Keras {first.keras_name}, {tiers} tier, keras-conformance {tool}".strip()


def _gap(header: Header) -> str:
    if header.model or header.case_folders or header.added_folders:
        return "the run has cases that are not built in"
    if header.patterns or header.layers or header.changed or header.is_rerun:
        return "the run has only a selection of its tier"
    if header.shard and header.shard[1] > 1:
        return "the run is a shard"
    return "" if header.complete else "the run is incomplete"
