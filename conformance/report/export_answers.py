"""Whether a layer can be exported by a path: what the default layer does, then the exceptions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..judge import failure_conditions
from ..judge.causes import key
from ..judge.failure_conditions import CaseAtSizes
from ..ledger.entries import Entry
from ..paths import Runner, all_paths
from ..records.error_text import signature
from ..records.observation import CellName
from ..records.verdicts import FAILURES, Finding, Result
from . import outcomes, remedy_hints
from .cause_links import link_name
from .outcomes import OUTCOMES, Outcome

_DEFAULTS = ("", "@batch_only", "@static")  # The same layer, with fewer and fewer dynamic axes.
_AXES_IN_WORDS = {
    "the variant has batch_only": "the batch alone is dynamic",
    "the variant has static sizes": "at most the batch is dynamic",
    "the variant lacks static sizes": "more than the batch is dynamic",
    "the variant lacks batch_only": "the batch is not the only dynamic axis",
}
_Member = tuple[Result, Finding | None]  # With no finding, the cell copies a wrong reference.


@dataclass(frozen=True)
class Trial:
    cell: CellName
    outcome: Outcome
    dynamic: list[str]


@dataclass(frozen=True)
class Obstacle:
    outcome: Outcome
    words: str
    cause: str | None  # The name in the link to it.
    condition: str  # Code is between backticks.
    cases: int
    example: CellName
    remedies: Sequence[str] = ()


@dataclass(frozen=True)
class Answer:
    runner: str
    cases: int
    passing: int
    defaults: list[tuple[Trial, list[Obstacle]]]
    way_out: Trial | None  # The plainest case that passes, where no default does.
    exceptions: list[Obstacle]


def answers(
    layer: str,
    results: Sequence[Result],
    cases: Mapping[str, CaseInfo],
    entries: Mapping[str, Entry],
) -> list[Answer]:
    """`results` are those of one layer. Each export gets one answer, whatever its options."""
    by_runner: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if not Runner.parse(result.runner).is_keras:
            by_runner[result.runner.partition("[")[0]].append(result)
    grid = min(
        {cases[result.case].grid for result in results},
        key=lambda g: (g.rpartition("/")[2].replace("_", "") != layer.lower(), len(g), g),
    )
    return [_Export(name, found, cases, entries).answer(grid) for name, found in by_runner.items()]


@dataclass(frozen=True)
class _Export:
    """One layer on one runner."""

    runner: str
    results: list[Result]
    cases: Mapping[str, CaseInfo]
    entries: Mapping[str, Entry]

    def answer(self, grid: str) -> Answer:
        plain = {result.case: result for result in self.results if result.runner == self.runner}
        defaults = [plain[grid + end] for end in _DEFAULTS if grid + end in plain]
        groups: dict[tuple[str, ...], list[_Member]] = defaultdict(list)
        for result in self.results:
            for finding in (*result.findings, *[None] * bool(result.copies)):
                groups[_key(result, finding)].append((result, finding))
        at_default: dict[str, list[Obstacle]] = defaultdict(list)
        exceptions = []
        for members in groups.values():
            hit = {r.case: (r, f) for r, f in reversed(members) if r in defaults}
            for name, member in hit.items():
                at_default[name].append(self._obstacle(members, member))
            if not hit:
                exceptions.append(self._obstacle(members, min(members, key=_worst_and_plainest)))
        passing = [result for result in plain.values() if outcomes.of_result(result) == "pass"]
        needs_way = passing and not any(result in passing for result in defaults)
        return Answer(
            runner=self.runner,
            cases=len(plain),
            passing=len(passing),
            defaults=[(self._trial(result), at_default[result.case]) for result in defaults],
            way_out=self._trial(min(passing, key=lambda r: len(r.case))) if needs_way else None,
            exceptions=sorted(exceptions, key=lambda e: (OUTCOMES.index(e.outcome), -e.cases)),
        )

    def _trial(self, result: Result) -> Trial:
        path = all_paths().get(result.path)
        axes = [] if path and result.backend in path.static_on else self.cases[result.case].axes
        dynamic = dict.fromkeys(axis for each in axes for axis in each if isinstance(axis, str))
        return Trial((result.case, result.runner), outcomes.of_result(result), list(dynamic))

    def _obstacle(self, members: list[_Member], example: _Member) -> Obstacle:
        result, finding = example
        cell, number = (result.case, result.runner), len({r.case for r, _ in members})
        condition = self._condition(members)
        if finding is None:
            words = f"It agrees with {result.copies}, which is wrong"
            return Obstacle("copies", words, None, condition, number, cell)
        entry = self.entries.get(finding.known or "")
        cause = link_name(result, finding) if finding.verdict in FAILURES else None
        words = entry.title if entry else finding.detail
        outcome, remedies = outcomes.of_finding(finding), remedy_hints.for_failure(result, finding)
        return Obstacle(outcome, words, cause, condition, number, cell, remedies)

    def _condition(self, members: list[_Member]) -> str:
        if all(result.runner != self.runner for result, _ in members):
            options = sorted({result.runner.partition("[")[2][:-1] for result, _ in members})
            return "with " + " or ".join(f"`{each}`" for each in options)
        # The ledger's condition was learned from more cases than most runs have.
        whens = {self._when(result, finding) for result, finding in members}
        if len(whens) == 1 and (when := whens.pop()):
            return f"when `{when}`"
        failing: list[CaseAtSizes] = [
            (self.cases[r.case], f.sizes if f else None) for r, f in members
        ]
        grids = {case.grid for case, _ in failing}
        passing: list[CaseAtSizes] = [
            (self.cases[result.case], sizes)
            for result in self.results
            if result.runner == self.runner and not result.copies
            if self.cases[result.case].grid in grids
            for sizes in result.passes
        ]
        return _learned(failing, passing)

    def _when(self, result: Result, finding: Finding | None) -> str | None:
        if not (finding and (entry := self.entries.get(finding.known or ""))):
            return None
        case = self.cases[result.case]
        return next((c.when for c in entry.covers if c.covers(case, result.runner, finding)), None)


def _learned(failing: list[CaseAtSizes], passing: list[CaseAtSizes]) -> str:
    """A case with many arguments changed cannot say which of them matters, so none is blamed."""
    if not passing:
        return ""
    bad, good = ({case.id: case for case, _ in rows}.values() for rows in (failing, passing))

    def values(name: str, cases: Iterable[CaseInfo]) -> set[str]:
        return {repr(case.args.get(name)) for case in cases}

    names = {name for case in bad for name in case.args}
    rivals = [name for name in names if values(name, bad).isdisjoint(values(name, good))]
    if len(rivals) > 1:
        return "too few to tell which argument matters"
    if len(bad) == 1 and not rivals:
        passing = [row for row in passing if row[0] in bad]
    words = failure_conditions.learn(failing, passing).words if passing else ""
    for variant, meaning in _AXES_IN_WORDS.items():
        words = words.replace(variant, meaning)
    return words and f"seen only {words}"


def _key(result: Result, finding: Finding | None) -> tuple[str, ...]:
    if finding is None:
        return ("copies",)
    if finding.verdict in FAILURES:
        return key(result, finding)
    return (finding.verdict, signature(finding.detail))


def _worst_and_plainest(member: _Member) -> tuple[int, bool, int]:
    result, finding = member
    outcome = outcomes.of_finding(finding) if finding else "copies"
    return OUTCOMES.index(outcome), "[" in result.runner, len(result.case)
