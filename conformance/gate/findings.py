"""Sorts what cells and neighbours have shown into what is red, what is accepted and the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name
from ..judge.causes import Cause, group
from ..judge.diff import Pair
from ..judge.weigh import keeps_its_causes
from ..neighbours.examine import Finding, Verdict
from ..records.verdicts import Result
from .acceptance import Acceptance
from .comparison import Outcome


@dataclass(frozen=True)
class Group:
    """Neighbours that differ in one way, through one changed function. The smallest is first."""

    findings: list[Finding]

    @property
    def example(self) -> Finding:
        return self.findings[0]

    @property
    def key(self) -> tuple[str, ...]:
        example = self.example
        return example.backend, example.verdict, example.difference.kind, example.function

    @property
    def cases(self) -> set[str]:
        return {finding.trial.script.case for finding in self.findings}


@dataclass
class Findings:
    worse: list[Result] = field(default_factory=list)
    otherwise: list[Result] = field(default_factory=list)  # They fail, but in another way.
    fixed: list[Pair] = field(default_factory=list)
    groups: dict[Verdict, list[Group]] = field(default_factory=lambda: defaultdict(list))
    accepted: int = 0

    @property
    def is_red(self) -> bool:
        return bool(self.worse or self.groups["regression"])

    @property
    def has_changes(self) -> bool:
        return bool(self.otherwise or self.groups["change"])

    @property
    def cases_to_accept(self) -> set[str]:
        groups = (*self.groups["regression"], *self.groups["change"])
        return {r.case for r in (*self.worse, *self.otherwise)}.union(*(g.cases for g in groups))


def sort_out(outcome: Outcome, neighbours: Sequence[Finding], acceptance: Acceptance) -> Findings:
    found = Findings(fixed=list(outcome.of("fix")))
    explained, mended = set(), {now.case for _, now in found.fixed}
    for weight, kept in (("regression", found.worse), ("change", found.otherwise)):
        for then, now in outcome.of(weight):  # type: ignore[arg-type]
            # Another path shows the fix, and here it is seen through a fault that stays.
            if weight == "change" and now.case in mended and keeps_its_causes(then, now):
                found.fixed.append((then, now))
                continue
            if acceptance.explains(now):
                explained.add(grid_name(now.case))
            if acceptance.takes(now.case) or acceptance.explains(now):
                found.accepted += 1
            else:
                kept.append(now)
    # A cell has the better references, so what its own case shows again adds nothing.
    told = {now.case for weight in ("regression", "fix") for _, now in outcome.of(weight)}
    for each in _groups(neighbours):
        if any(acceptance.takes(case) or grid_name(case) in explained for case in each.cases):
            found.accepted += each.example.verdict != "fix"
        elif not any(f.trial.script.id in told for f in each.findings):
            found.groups[each.example.verdict].append(each)
    return found


def _groups(neighbours: Sequence[Finding]) -> list[Group]:
    """Where a reference speaks for some, the others of that kind are most likely the same."""
    kinds: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    subjects: dict[tuple[str, ...], str] = {}  # Of each single edit that differs.
    for finding in sorted(neighbours, key=lambda finding: finding.size):
        script, kind = finding.trial.script, (finding.backend, finding.difference.kind)
        # A second edit may lead through other changed functions, and still show the same thing.
        singles = [(*kind, script.case, edit) for edit in script.edits]
        known = (subjects[each] for each in singles if each in subjects)
        subject = next(known, finding.function or script.subject)
        subjects |= dict.fromkeys(singles * (len(singles) == 1), subject)
        kinds[*kind, subject].append(finding)
    groups = []
    for same in kinds.values():
        verdicts = {finding.verdict for finding in same}
        first = next(each for each in ("regression", "fix", "change") if each in verdicts)
        groups.append(Group(sorted(same, key=lambda finding: finding.verdict != first)))
    return groups


def causes_of(
    chosen: Sequence[Result], results: Sequence[Result], cases: Mapping[str, CaseInfo]
) -> list[Cause]:
    """The other results say under which conditions a cause shows."""
    own = {(result.case, result.runner): result for result in chosen}
    every = [own.get((each.case, each.runner), each) for each in results]
    return group(every, cases, lambda result, _: (result.case, result.runner) in own)
