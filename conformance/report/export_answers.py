"""Whether a layer or an op can be exported: what its default does, and then the exceptions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..cases.case_info import CaseInfo
from ..judge import tested_conditions
from ..judge.causes import Member, key
from ..ledger.entries import Entry
from ..ledger.priority import is_silent
from ..paths import Runner, all_paths
from ..records.error_text import signature
from ..records.observation import CellName
from ..records.verdicts import FAILURES, SILENT, Finding, Result
from . import outcomes, remedy_hints
from .cause_links import link_name
from .outcomes import MISLEADING, OUTCOMES, Outcome
from .subjects import subjects
from .terminal import sizes_text

_DEFAULTS = ("", "@batch_only", "@static")  # The same layer, with fewer and fewer dynamic axes.
_ANSWERS: dict[Outcome, str] = {
    "pass": "Yes",
    "undeclared": "Right values, but a declaration is missing",
    "refused": "No: refused",
    "raises": "No: raises",
    "wrong": "No: silently wrong",
    "copies": "No: copies a wrong eager",
    "unjudged": "Not judged",
}
_LONGEST_DETAIL = 150
_Member = tuple[Result, Finding | None]  # With no finding, the cell copies a wrong reference.


@dataclass(frozen=True)
class Trial:
    cell: CellName
    outcome: Outcome
    answer: str
    axes: str  # Which are dynamic, in words.


@dataclass(frozen=True)
class Obstacle:
    outcome: Outcome
    words: str  # What the example itself does.
    condition: str
    cases: int
    example: CellName
    cause: str | None = None  # The name in the link to it.
    title: str = ""  # The cause's, in which code is between backticks.
    remedies: Sequence[str] = ()


@dataclass(frozen=True)
class Answer:
    runner: str
    cases: int
    passing: int
    silent: int  # How many cases give a wrong result, with those of larger models.
    defaults: list[tuple[Trial, list[Obstacle]]]
    way_out: Trial | None  # The plainest case that passes, where no default does.
    exceptions: list[Obstacle]
    in_models: list[Obstacle]  # Of models that hold other layers too, which may be to blame.


def answers(
    results: Sequence[Result], cases: Mapping[str, CaseInfo], entries: Mapping[str, Entry]
) -> dict[str, list[Answer]]:
    """By subject, or by grid where a case has none. An export gets one, whatever its options."""
    subject = subjects(results, cases)
    exports: dict[tuple[str, str], _Export] = {}

    def export(name: str, result: Result) -> "_Export":
        runner = result.runner.partition("[")[0]
        return exports.setdefault((name, runner), _Export(name, runner, cases, entries))

    exported = [result for result in results if not Runner.parse(result.runner).is_keras]
    for result in exported:
        export(subject.get(result.case) or cases[result.case].grid, result).results.append(result)
    layers = set(subject.values())
    for layer, result in _suspected((r for r in exported if r.case not in subject), cases):
        if layer in layers:
            export(layer, result).models.append(result)
    found = defaultdict(list)
    for (name, _), each in exports.items():
        found[name].append(each.answer())
    return dict(found)


def _suspected(
    results: Iterable[Result], cases: Mapping[str, CaseInfo]
) -> Iterator[tuple[str, Result]]:
    """Each failing model under its layers; under only those that no passing sibling has, if any."""
    siblings = defaultdict(list)
    for result in results:
        siblings[cases[result.case].grid, result.runner].append(result)
    for members in siblings.values():
        cleared = {layer for r in members if r.verdict == "pass" for layer in r.layers}
        for result in (each for each in members if each.failed):
            for layer in sorted(set(result.layers) - cleared) or result.layers:
                yield layer, result


@dataclass(frozen=True)
class _Export:
    """One layer or op on one runner."""

    name: str
    runner: str
    cases: Mapping[str, CaseInfo]
    entries: Mapping[str, Entry]
    results: list[Result] = field(default_factory=list)
    models: list[Result] = field(default_factory=list)

    def answer(self) -> Answer:
        plain = {result.case: result for result in self.results if result.runner == self.runner}
        grid = min({self.cases[name].grid for name in plain}, key=self._remoteness, default="")
        defaults = [plain[grid + end] for end in _DEFAULTS if grid + end in plain]
        at_default: dict[str, list[Obstacle]] = defaultdict(list)
        exceptions = []
        for members in _grouped(self.results):
            hit = {r.case: (r, f) for r, f in reversed(members) if r in defaults}
            for name, member in hit.items():
                at_default[name].append(self._obstacle(members, member, self._condition(members)))
            if not hit:
                example = min(members, key=_plainest)
                exceptions.append(self._obstacle(members, example, self._condition(members)))
        own = {key(r, f) for r in self.results for f in r.failures}
        in_models = [
            self._obstacle(members, example, "")
            for members in _grouped(self.models)
            if (example := min(members, key=_plainest))[1] and example[1].verdict in FAILURES
            if key(example[0], example[1]) not in own or _outcome(example) == "wrong"
        ]
        passing = [result for result in plain.values() if outcomes.of_result(result) == "pass"]
        needs_way = passing and not any(result in passing for result in defaults)
        every = (*self.results, *self.models)
        return Answer(
            runner=self.runner,
            cases=len(plain),
            passing=len(passing),
            silent=len({r.case for r in every if outcomes.of_result(r) in MISLEADING}),
            defaults=[(self._trial(result), at_default[result.case]) for result in defaults],
            way_out=self._trial(min(passing, key=lambda r: len(r.case))) if needs_way else None,
            exceptions=_worst_first(exceptions),
            in_models=_worst_first(in_models),
        )

    def _remoteness(self, grid: str) -> tuple[bool, bool, int, str]:
        """The default is in the grid that has the subject's name."""
        letters = self.name.rpartition(".")[2].replace("_", "").lower()
        is_named = grid.rpartition("/")[2].replace("_", "") == letters
        return not is_named, not grid.startswith("ops/"), len(grid), grid

    def _trial(self, result: Result) -> Trial:
        path = all_paths().get(result.path)
        axes = [] if path and result.backend in path.static_on else self.cases[result.case].axes
        free = list(dict.fromkeys(axis for each in axes for axis in each if isinstance(axis, str)))
        listed = " and ".join(filter(None, [", ".join(free[:-1]), *free[-1:]]))
        words = f"with {'only ' * (free == ['batch'])}{listed} dynamic"
        outcome = outcomes.of_result(result)
        cell = (result.case, result.runner)
        return Trial(cell, outcome, _ANSWERS[outcome], words if free else "at one fixed size")

    def _obstacle(self, members: list[_Member], example: _Member, condition: str) -> Obstacle:
        result, finding = example
        cell, number = (result.case, result.runner), len({r.case for r, _ in members})
        if finding is None:
            words = f"It agrees with {result.copies}, which is wrong"
            return Obstacle("copies", words, condition, number, cell)
        is_failure = finding.verdict in FAILURES
        words = finding.detail
        if is_failure and len(words) > _LONGEST_DETAIL:
            words = f"{words[:_LONGEST_DETAIL]}..."
        if is_failure and finding.sizes:
            words = f"At {sizes_text(finding.sizes)}: {words}"
        title = ""
        if entry := self.entries.get(finding.known or ""):
            # A title tells of the cause's worst symptom, which this runner may not have.
            title = entry.title if is_silent(entry) == (finding.verdict in SILENT) else entry.id
        cause = link_name(result, finding) if is_failure else None
        remedies = remedy_hints.for_failure(result, finding)
        return Obstacle(_outcome(example), words, condition, number, cell, cause, title, remedies)

    def _condition(self, members: list[_Member]) -> str:
        plain = {r.case: r for r in self.results if r.runner == self.runner}
        if all(
            r.case in plain and plain[r.case].verdict == "pass" != r.verdict for r, _ in members
        ):
            options = sorted({result.runner.partition("[")[2][:-1] for result, _ in members})
            return f"only with {' or '.join(options)}"
        found: list[Member] = [(result, finding) for result, finding in members if finding]
        by_grid = defaultdict(list)
        for result in self.results:
            by_grid[self.cases[result.case].grid, result.runner].append(result)
        words = tested_conditions.in_words(found, by_grid, self.cases) if found else ""
        return words and f"only {words}"


def _grouped(results: Iterable[Result]) -> Iterable[list[_Member]]:
    """By cause, and by the worst that the cause does to a cell."""
    groups: dict[tuple[str, ...], list[_Member]] = defaultdict(list)
    for result in results:
        in_cell: dict[tuple[str, ...], list[_Member]] = defaultdict(list)
        for finding in (*result.findings, *[None] * bool(result.copies)):
            in_cell[_key(result, finding)].append((result, finding))
        for name, members in in_cell.items():
            groups[*name, min(map(_outcome, members), key=OUTCOMES.index)] += members
    return groups.values()


def _key(result: Result, finding: Finding | None) -> tuple[str, ...]:
    if finding is None:
        return ("copies",)
    if finding.verdict in FAILURES:
        return key(result, finding)
    return (finding.verdict, signature(finding.detail))


def _outcome(member: _Member) -> Outcome:
    return outcomes.of_finding(member[1]) if member[1] else "copies"


def _plainest(member: _Member) -> tuple[int, bool, int]:
    return OUTCOMES.index(_outcome(member)), "[" in member[0].runner, len(member[0].case)


def _worst_first(obstacles: Iterable[Obstacle]) -> list[Obstacle]:
    return sorted(
        obstacles, key=lambda o: (o.outcome not in MISLEADING, OUTCOMES.index(o.outcome), -o.cases)
    )
