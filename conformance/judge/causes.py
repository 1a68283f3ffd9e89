"""Groups failing cells by what seems to be their cause."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..cases.case_info import CaseInfo
from ..cases.ids import grid_name
from ..paths import Role, role_of
from ..records.error_text import signature
from ..records.verdicts import SILENT, WORST_FIRST, Finding, Result
from . import failure_conditions, tested_conditions

Member = tuple[Result, Finding]
# One fault in shared Keras code shows on these paths under every backend.
_SHARED_ROLES = (Role.INFERENCE, Role.REFERENCE, Role.RELOAD)


class Symptom(NamedTuple):
    """What stays the same when one fault shows at other sizes, or with other numbers."""

    verdict: str
    stage: str
    error: str  # The signature of the error, if something raised.


def symptom(finding: Finding) -> Symptom:
    return Symptom(finding.verdict, finding.stage or "", finding.error and signature(finding.error))


def same_failure(first: Finding, second: Finding, *, across_models: bool = False) -> bool:
    """Whether two findings have one symptom.

    `across_models` is for a layer that fails alone and within a larger model. An exporter's message
    names the modules around the layer, so there it is enough that two errors begin alike and were
    raised on the same line.
    """
    ours, theirs = symptom(first), symptom(second)
    if ours == theirs or not (across_models and first.error):
        return ours == theirs
    pair = (first, second)
    starts = {(f.stage, f.error.partition(":")[0], symptom(f).error[:20]) for f in pair}
    lines = {f.traceback.rpartition("\n")[2] for f in pair}
    return len(starts) == 1 and (ours.error == theirs.error or len(lines) == 1)


@dataclass
class Cause:
    members: list[Member]
    cases: Mapping[str, CaseInfo]
    by_grid: Mapping[tuple[str, str], list[Result]]  # Every result, by grid and runner.

    @functools.cached_property
    def own(self) -> list[Member]:
        """Without those that only repeat their backend's eager failure."""
        return [member for member in self.members if not member[1].follows] or self.members

    @functools.cached_property
    def example(self) -> Member:
        def plainness(member: Member) -> tuple[int, ...]:
            result, finding = member
            changes = result.case.count("=") + 2 * len(self.cases[result.case].variant)
            size = sum((finding.sizes or {}).values())
            # Only a few cells of a cause are run again, and so say which cell they need.
            worst = WORST_FIRST.index(finding.verdict)
            return worst, not result.needs, not finding.change, len(result.layers), changes, size

        return min(self.own, key=plainness)

    @property
    def cells(self) -> set[tuple[str, str]]:
        return {(result.case, result.runner) for result, _ in self.members}

    @property
    def grids(self) -> list[str]:
        return sorted({grid_name(result.case) for result, _ in self.own})

    @property
    def runners(self) -> list[str]:
        return sorted({result.runner for result, _ in self.own})

    @functools.cached_property
    def condition(self) -> failure_conditions.Condition:
        """A guess, for grouping. Whole models do not vary their layers' arguments, so stay out."""
        varied = [member for member in self.own if self.cases[member[0].case].args] or self.own
        return self.condition_of(varied)

    @property
    def tested_condition(self) -> str:
        """For people to read. Where the grids share none, it is that of the example's grid."""
        grid = grid_name(self.example[0].case)
        if words := tested_conditions.in_words(self.own, self.by_grid, self.cases):
            return words
        near = [member for member in self.own if grid_name(member[0].case) == grid]
        words = tested_conditions.in_words(near, self.by_grid, self.cases)
        return words and f"{words} (in {grid})"

    def condition_of(self, members: Sequence[Member]) -> failure_conditions.Condition:
        failing = [(self.cases[result.case], finding.sizes) for result, finding in members]
        places = {(grid_name(result.case), result.runner) for result, _ in members}
        passing: list[failure_conditions.CaseAtSizes] = [
            (self.cases[result.case], sizes)
            for place in sorted(places)
            for result in self.by_grid[place]
            for sizes in result.passes
        ]
        return failure_conditions.learn(failing, passing)


def key(result: Result, finding: Finding) -> tuple[str, ...]:
    """Findings with one key are taken to have one cause."""
    if finding.known:
        return ("known", finding.known)
    if finding.was_known:
        return ("changed", finding.was_known)
    if result.inherited:
        return ("broken", result.runner)
    if finding.error and finding.verdict in ("error", "frozen_dim"):
        # ONNX Runtime names a node by the modules around it, which differ from model to model.
        error = re.sub(r"\(/[\w./]*/(\w+)\)", r"(/\1)", finding.error)
        return ("raises", *symptom(replace(finding, error=error)))
    plain = result.runner.partition("[")[0]
    where = result.path if role_of(result.runner) in _SHARED_ROLES or finding.tie else plain
    if finding.check in ("graph", "weights", "interface", "original"):
        return ("unsound", where, signature(finding.detail))
    twins = re.sub(r"\dd", "Nd", grid_name(result.case))
    # A wrong size gives wrong values at one size and a wrong shape at the next.
    kind = "wrong_value" if finding.verdict == "wrong_shape" else finding.verdict
    return ("silent" if finding.verdict in SILENT else "dies", kind, where, twins)


def group(
    results: Sequence[Result],
    cases: Mapping[str, CaseInfo],
    include: Callable[[Result, Finding], bool] = lambda result, finding: True,
) -> list[Cause]:
    """Worst first."""
    by_grid, members = defaultdict(list), defaultdict(list)
    for result in results:
        by_grid[grid_name(result.case), result.runner].append(result)
        for finding in result.failures:
            if include(result, finding):
                members[key(result, finding)].append((result, finding))
    merged: list[tuple[tuple[str, ...], Cause]] = []
    # Single layers come first, so that a model can join the cause of a layer that it contains.
    for name in sorted(members, key=lambda name: len(members[name][0][0].layers)):
        cause = Cause(members[name], cases, by_grid)
        host = next(
            (i for i, (n, other) in enumerate(merged) if _joins(name, cause, n, other)), None
        )
        if host is None:
            merged.append((name, cause))
        else:
            host_name, other = merged[host]
            merged[host] = (host_name, Cause([*other.members, *cause.members], cases, by_grid))
    return sorted(
        (cause for _, cause in merged),
        key=lambda c: (WORST_FIRST.index(c.example[1].verdict), -len(c.cells), c.example[0].case),
    )


def _joins(name: tuple[str, ...], cause: Cause, host_name: tuple[str, ...], host: Cause) -> bool:
    if (
        name[0] != "silent"
        or name[:3] != host_name[:3]
        or not set(cause.runners) & set(host.runners)
    ):
        return False
    family, host_family = name[3].partition("/")[0], host_name[3].partition("/")[0]
    if family == "models" and host_family != "models":
        layers = set(cause.example[0].layers)
        return any(result.layers and layers >= set(result.layers) for result, _ in host.own)

    def on_arguments(which: Cause) -> set[str]:
        return {test.expression for test in which.condition.needed if not test.on_sizes}

    # Siblings share code, so failing under the same arguments means failing for one reason.
    return family == host_family and on_arguments(cause) == on_arguments(host) != set()
