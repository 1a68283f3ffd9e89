"""Finds the range of sizes in which a failing export is right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..cases.edits import Edit
from ..cases.tensors import BATCH, Dim
from ..execute.suite import Setup
from ..paths import Runner
from ..records.verdicts import Result
from ..report.terminal import sizes_text
from .blame.follow_up import run_cells
from .profile import ModelProfile

Sizes = dict[str, int]
# An export costs far more than a call, so each export is called at many sizes.
_SIZES_IN_A_ROUND, _ROUNDS = 12, 3
_LARGE = 64


def find_range(setup: Setup, profile: ModelProfile, failed: Result) -> str | None:
    """In words: where the export is right, if that is below some size or above it."""
    wrong = [finding.sizes for finding in failed.failures if finding.sizes]
    for dim in profile.dims if wrong and failed.passes else ():
        good = max(failed.passes, key=lambda row: row[dim.name])
        bad = min(row[dim.name] for row in wrong)
        if bad > good[dim.name] and (edge := _edge(setup, profile, failed, dim, good, bad)):
            least = min(row[dim.name] for row in failed.passes)
            return f"right for {dim.name} from {least} to {edge[0]}, and wrong from {edge[1]}"
    return _when_traced_large(setup, profile, failed)


def _edge(
    setup: Setup, profile: ModelProfile, failed: Result, dim: Dim, good: Sizes, bad: int
) -> tuple[int, int] | None:
    """The last size that is right and the first that is wrong. `None` if they alternate."""
    right = good[dim.name]
    for _ in range(_ROUNDS):
        steps = np.linspace(right, bad, _SIZES_IN_A_ROUND) // dim.multiple
        sizes = sorted({int(step) * dim.multiple for step in steps})
        rows = [good | {dim.name: size} for size in sizes]
        result = _at(setup, profile, failed, [profile.sizes[0], *rows])
        passed = [bool(result and row in result.passes) for row in rows]
        if passed != sorted(passed, reverse=True) or not passed[0] or passed[-1]:
            return None
        right, bad = sizes[sum(passed) - 1], sizes[sum(passed)]
        if bad - right == dim.multiple:
            break
    return right, bad


def _when_traced_large(setup: Setup, profile: ModelProfile, failed: Result) -> str | None:
    """A trace keeps one side of a branch on the size, and a small size may be on the rare side."""
    free = [dim for dim in profile.dims if dim.name != BATCH]
    large = [row for row in profile.sizes if free and all(row[d.name] >= _LARGE for d in free)]
    if not large or profile.sizes[0] in large:
        return None
    large.sort(key=lambda row: sum(row.values()))
    # Sizes that leave other remainders, so that a fault of strides does not pass for a range.
    beyond = [
        large[-1]
        | {d.name: large[-1][d.name] + d.multiple * (step + at) for at, d in enumerate(free)}
        for step in (1, 2, 7)
    ]
    beyond = [row for row in beyond if all(dim.allows(row[dim.name]) for dim in free)]
    if not beyond:
        return None
    traced = large[-1] | {name: n for name, n in profile.sizes[0].items() if name == BATCH}
    result = _at(setup, profile, failed, [traced, *large, *beyond])
    if not (result and result.verdict == "pass"):
        return None
    ends = (sizes_text({d.name: row[d.name] for d in free}) for row in (large[0], beyond[-1]))
    return f"right from {' to '.join(ends)}, traced at a size in that range"


def _at(
    setup: Setup, profile: ModelProfile, failed: Result, rows: Sequence[Sizes]
) -> Result | None:
    edit = Edit(sizes=tuple(tuple(row.items()) for row in rows))
    asked = [(failed.case, Runner.parse(failed.runner))]
    tried = run_cells(replace(setup, edit=edit), profile, asked)
    return next((result for _, result in tried.values()), None)
