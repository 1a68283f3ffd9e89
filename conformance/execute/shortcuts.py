"""Groups cells so that work is done once: a build for each case, and an export for several.

A shortcut can only confirm what was expected. `Suite` runs any other cell again by itself.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import environment
from ..cases import variants
from ..cases.case_files import CaseSource
from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..cases.ranks import Rank
from ..ledger import record_match
from ..ledger.entries import Ledger
from ..paths import Runner, path_named
from ..records.observation import CellName, Observation
from ..records.verdicts import WRONG_OUTPUTS, Result
from ..tasks import ObservePack, ObserveTogether, Task
from . import plan
from .pool import Job, Pool

_PACK = 10  # OpenVINO's export from TensorFlow puts more outputs than this in the wrong order.
# These variants set something for the whole model, or leave the exporter no free axis.
_OF_THE_WHOLE = {*variants.POLICIES, *variants.AXES["dims"], "global_channels_first", "training"}
_OF_THE_WHOLE.remove("batch_only")
# Two outputs that are each this near to a third agree with each other, whatever their spread.
_SAFE_SHARE = 0.5


@dataclass(frozen=True)
class Wanted:
    case: CaseInfo
    runner: Runner
    then: Callable[[Observation], None]


class Shortcuts:
    """`alone` runs a cell in the usual way."""

    def __init__(
        self,
        pool: Pool,
        sources: tuple[CaseSource, ...],
        seed: int,
        ledger: Ledger,
        alone: Callable[[Wanted], None],
        log: Callable[[str, str], Path],
    ) -> None:
        self._pool, self._sources, self._seed, self._ledger = pool, sources, seed, ledger
        self._alone, self._log = alone, log
        self._together: dict[tuple[str, str], list[Wanted]] = defaultdict(list)
        self._packed: dict[Runner, list[Wanted]] = defaultdict(list)
        self._last: dict[tuple[str, str], CellName] = {}  # Of a task, by its case and backend.
        self.needing_spread: set[str] = set()  # The ids of cases.
        self.previous: dict[CellName, CellName] = {}  # What each cell's worker ran just before.

    def note(self, case: CaseInfo, runner: Runner) -> None:
        """A record of wrong values, or of a doubt, is made with the measured tolerance."""
        found = record_match.find(self._ledger, case.id, str(runner))
        if found and any(m.verdict in (*WRONG_OUTPUTS, "inconclusive") for m in found.marks):
            self.needing_spread.add(case.id)

    def take(self, wanted: Wanted) -> bool:
        """Whether the cell will go with others at the next `flush`."""
        case, runner = wanted.case, wanted.runner
        path = path_named(runner.path)
        if runner.options or case.rank is Rank.SMOKE or case.deep:
            return False
        if self._ledger.lists_as_fatal(case, str(runner)):
            return False
        if path.is_together_on(runner.backend):
            self._together[case.id, runner.backend].append(wanted)
        elif runner.backend in path.packs_on and self._may_be_packed(case, runner):
            self._packed[runner].append(wanted)
        else:
            return False
        return True

    def _may_be_packed(self, case: CaseInfo, runner: Runner) -> bool:
        is_about_the_whole = case.is_whole_model or _OF_THE_WHOLE & {*case.variant}
        has_free_batch = all(axes and isinstance(axes[0], str) for axes in case.axes)
        is_plain = case.repeat == 1 and not (case.raising or case.random)
        # So each layer goes by itself through each format of `model.export` at least once.
        is_first = case.kind is Kind.MODEL and case.rank <= Rank.FIRST
        if is_first and path_named(runner.path).shipped:
            return False
        if is_about_the_whole or not (has_free_batch and is_plain):
            return False
        found = record_match.find(self._ledger, case.id, str(runner))
        if found:
            return not found.marks
        # An entry may claim an error for every case. A pack would show that, and be split.
        listed = (self._ledger.verdicts_at(case, str(runner), sizes) for sizes in case.sizes)
        return set().union(*listed) <= {"error"}

    def flush(self, *, packs_only: bool = False, case: str = "") -> None:
        """Submits the groups that have gathered: all, or the packs, or those of one case."""
        backends = (*environment.BACKENDS,) if case else ()
        keys = [(case, backend) for backend in backends] or list(self._together)
        for name, backend in (key for key in keys if key in self._together and not packs_only):
            group = self._together.pop((name, backend))
            runners = tuple(each.runner for each in group)
            task = ObserveTogether(
                name, runners, self._sources, self._seed, name in self.needing_spread
            )
            self._submit(task, group, backend, "together", self._each_alone)
        packed, self._packed = self._packed, defaultdict(list)
        for cells in packed.values():
            for pack in _in_packs(cells):
                self._pack(pack)

    def _pack(self, cells: Sequence[Wanted]) -> None:
        if len(cells) < 3:
            self._each_alone(cells)
            return
        runner = cells[0].runner
        task = ObservePack(tuple(each.case.id for each in cells), runner, self._sources, self._seed)
        self._submit(task, cells, runner.backend, runner.path, self._in_halves)

    def _in_halves(self, cells: Sequence[Wanted]) -> None:
        self._pack(cells[: len(cells) // 2])
        self._pack(cells[len(cells) // 2 :])

    def _each_alone(self, cells: Sequence[Wanted]) -> None:
        for each in cells:
            self._alone(each)

    def _submit(
        self,
        task: Task,
        cells: Sequence[Wanted],
        backend: str,
        lane: str,
        otherwise: Callable[[Sequence[Wanted]], None],
    ) -> None:
        earlier: list[CellName] = []

        def follows(last: Task) -> None:
            if isinstance(last, ObserveTogether):
                earlier.extend(filter(None, [self._last.pop((last.case, backend), None)]))

        def done(answer: object) -> None:
            if not (answer and isinstance(answer, list)):
                otherwise(cells)
                return
            waiting = {(each.case.id, str(each.runner)): each for each in cells}
            for seen in answer:
                if earlier:
                    self.previous[seen.case, seen.runner] = earlier[-1]
                earlier.append((seen.case, seen.runner))
            self._last[cells[0].case.id, backend] = earlier[-1]
            for seen in answer:
                waiting.pop((seen.case, seen.runner)).then(seen)
            self._each_alone(list(waiting.values()))

        cost = sum(plan.cost(each.runner).seconds for each in cells)
        log = self._log(cells[0].case.id, str(cells[0].runner))
        urgent = lane == "together"
        self._pool.submit(Job(backend, lane, task, done, cost, urgent, log=log, follows=follows))


def _in_packs(cells: Sequence[Wanted]) -> Iterator[Sequence[Wanted]]:
    """Neighbours go together, since cases of one grid tend to pass or fail together."""
    count = -(-len(cells) // _PACK)
    for index in range(count):
        yield cells[index * len(cells) // count : (index + 1) * len(cells) // count]


def is_as_expected(result: Result, lacks_spread: bool) -> bool:
    """Whether a result that rests on a shortcut may stand."""
    if result.verdict == "pass":
        is_near = not lacks_spread or (result.share or 0) <= _SAFE_SHARE
        return is_near and not (result.copies and lacks_spread)
    is_known = result.recorded and result.loose in ("", "packages")
    return result.verdict == "unavailable" or is_known
