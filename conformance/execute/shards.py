"""`--shard I/N`: splitting a run among machines."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Sequence

from ..cases.case_info import CaseInfo
from ..paths import Runner
from . import plan

Cell = tuple[CaseInfo, Runner]
_DEEP = 20  # A whole model costs about as much as this many layers.


def share(cells: Sequence[Cell], index: int, count: int) -> list[Cell]:
    """Whole cases, so that no reference is computed twice. It depends on nothing but the cells.

    Cases that are planned to cost the same are dealt out in the order of their ids. So each layer
    is spread over all shards, which evens out what the plan cannot know: that a layer is slow.
    """
    costs: Counter[str] = Counter()
    for case, runner in cells:
        costs[case.id] += round(100 * plan.cost(runner).seconds) * (_DEEP if case.deep else 1)
    loads, mine = [(0, shard) for shard in range(1, count + 1)], set()
    for name in sorted(costs, key=lambda name: (-costs[name], name)):
        load, shard = loads[0]
        heapq.heapreplace(loads, (load + costs[name], shard))
        if shard == index:
            mine.add(name)
    return [cell for cell in cells if cell[0].id in mine]


def digest(cells: Sequence[Cell]) -> str:
    """The same in all shards of one run."""
    text = "\n".join(sorted(f"{case.id} {runner}" for case, runner in cells))
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
