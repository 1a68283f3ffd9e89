"""Drives a run: plans the cells, has them observed, judges them, and confirms new failures."""

import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..cases.case_files import CaseSource
from ..cases.case_info import CaseInfo
from ..cases.edits import Edit
from ..judge import causes
from ..judge.ledger import Ledger
from ..judge.stored_runs import judge_cells
from ..paths import Role, Runner, path_named, reference_of, role_of
from ..records.observation import Failure, Observation
from ..records.run_folder import Store
from ..records.verdicts import Result
from ..tasks import TRIVIAL_CASES, Observe
from . import plan
from .pool import Job, Pool

_CONFIRMATIONS = 3  # For each signature.
KNOWN_HANG_SECONDS = 30  # There is no need to sit out the whole limit every night.


@dataclass(frozen=True)
class Setup:
    pool: Pool
    sources: tuple[CaseSource, ...]
    ledger: Ledger  # For the versions under test.
    seed: int = 0
    edit: Edit = Edit()
    adapt: Callable[[Observe], Observe] = lambda task: task
    trivial_models_from: float = (
        5  # Cells of a runner; fewer are as quickly run as the trivial are.
    )
    witnessed: bool = True
    exports: bool = True  # Otherwise the artifact is given, and no exporter need be installed.


class Suite:
    """`on_run` sees each cell and reference that has run; `on_result`, each cell's verdict."""

    def __init__(
        self,
        setup: Setup,
        store: Store,
        on_result: Callable[[Result], None] = lambda result: None,
        on_run: Callable[[Observation], None] = lambda seen: None,
    ) -> None:
        self.setup, self.store, self._on_result, self._on_run = setup, store, on_result, on_run
        self.results: dict[tuple[str, str], Result] = {}
        self._cases: dict[str, CaseInfo] = {}
        self._references: dict[str, set[Runner]] = defaultdict(set)  # Asked for, by case.
        self._awaited: Counter[str] = Counter()  # References that have not come in, by case.
        self._unjudged: dict[str, list[str]] = defaultdict(list)
        self._wanted: set[tuple[str, str]] = set()

    def run(self, cells: Sequence[tuple[CaseInfo, Runner]]) -> list[Result]:
        """What the store already holds is not run again."""
        self._cases |= {case.id: case for case, _ in cells}
        keys = [(case.id, str(runner)) for case, runner in cells]
        self._wanted.update(keys)
        self.store.plan({case.id: case for case, _ in cells}.values(), keys)
        by_runner, backends = defaultdict(list), defaultdict(set)
        for case, runner in cells:
            by_runner[runner].append(case)
            if not (self.setup.exports and plan.missing_modules(runner)):
                backends[case.id].add(runner.backend)
        # Gradients are put to the vote, so a case is judged once all of them are in.
        self._awaited.update(c.id for c, runner in cells if (runner.role is Role.GRADIENTS))
        for case_id, names in backends.items():
            self._refer(self._cases[case_id], sorted(names))
        for runner, cases in by_runner.items():
            if runner.role is not Role.REFERENCE:
                self._start(runner, cases)
        self.setup.pool.drain()
        return [self.results[key] for key in keys]

    def confirm(self, only: Callable[[Result], bool] = lambda result: True) -> None:
        """Runs some cells of each new failure again, each in a process of its own."""
        counts: Counter[tuple[str, ...]] = Counter()
        for result in list(self.results.values()):
            new = [f for f in result.failures if not f.known and not f.follows]
            if new and not result.inherited and only(result):
                counts[signature := causes.key(result, new[0])] += 1
                if counts[signature] <= _CONFIRMATIONS:
                    runner = Runner.parse(result.runner)
                    self._observe(result.case, runner, self._confirmed, attempt=1)
        self.setup.pool.drain()

    def _confirmed(self, seen: Observation) -> None:
        case = self._cases[seen.case]
        (result,) = judge_cells(self.store, case, [seen.runner], self.setup.ledger)
        self.results[seen.case, seen.runner] = result

    def _start(self, runner: Runner, cases: list[CaseInfo]) -> None:
        if self.setup.exports and (missing := plan.missing_modules(runner)):
            absent = Failure("load", "", f"{missing[0]} is not installed", kind="not_installed")
            self._inherit(runner, cases, absent)
            return
        trivial: list[Observation] = []

        def tried(seen: Observation) -> None:
            trivial.append(seen)
            if len(trivial) == len(TRIVIAL_CASES):
                self._launch(runner, cases, broken_by(trivial))

        # Options are sampled thinly, and would be tried more than they are run.
        if (
            len(cases) < self.setup.trivial_models_from * (1 + 9 * bool(runner.options))
            or not path_named(runner.path).export
            or runner.is_bare
        ):
            self._launch(runner, cases, None)
        else:
            for name in TRIVIAL_CASES:
                self._observe(name, runner, tried)

    def _launch(self, runner: Runner, cases: list[CaseInfo], broken: Failure | None) -> None:
        if broken:
            self._inherit(runner, cases, broken)
        else:
            for case in cases:
                self._observe(case.id, runner, self._observed)

    def _inherit(self, runner: Runner, cases: list[CaseInfo], failure: Failure) -> None:
        for case in cases:
            self.store.add(seen := Observation(case.id, str(runner), failure, inherited=True))
            self._observed(seen)

    def _refer(self, case: CaseInfo, backends: Sequence[str]) -> None:
        fresh = [r for b in backends if (r := reference_of(b)) not in self._references[case.id]]
        self._references[case.id].update(fresh)
        self._awaited[case.id] += len(fresh)
        for runner in fresh:
            self._observe(case.id, runner, self._referred)

    def _referred(self, seen: Observation) -> None:
        # A formula outvotes any witness, so most cases need none.
        if not (seen.calls and all(call.formula for call in seen.calls)):
            witness = plan.witness(Runner.parse(seen.runner).backend)
            if self.setup.witnessed and len(self._references[seen.case]) == 1:
                self._refer(self._cases[seen.case], [witness])
        self._awaited[seen.case] -= 1
        self._observed(seen)

    def _observed(self, seen: Observation) -> None:
        self._awaited[seen.case] -= role_of(seen.runner) is Role.GRADIENTS
        self._on_run(seen)
        if (seen.case, seen.runner) in self._wanted:
            self._unjudged[seen.case].append(seen.runner)
        if not self._awaited[seen.case] and (runners := self._unjudged.pop(seen.case, None)):
            case = self._cases[seen.case]
            for result in judge_cells(self.store, case, runners, self.setup.ledger):
                self.results[result.case, result.runner] = result
                self._on_result(result)

    def _observe(
        self, case: str, runner: Runner, then: Callable[[Observation], None], attempt: int = 0
    ) -> None:
        if (stored := self.store.get(case, str(runner), attempt)) is not None:
            then(stored)
            return

        def done(answer: Observation | Failure) -> None:
            seen = Observation(case, str(runner), answer) if isinstance(answer, Failure) else answer
            self.store.add(seen, attempt)
            then(seen)

        setup, log = self.setup, self.store.log(case, str(runner))
        log.parent.mkdir(parents=True, exist_ok=True)
        task = setup.adapt(Observe(case, runner, setup.sources, setup.seed, setup.edit))
        urgent, cost = runner.role is Role.REFERENCE, plan.cost(runner).seconds
        job = Job(runner.backend, runner.path, task, done, cost, urgent, attempt > 0, log)
        if case in self._cases and setup.ledger.lists_as_hanging(self._cases[case], str(runner)):
            job = replace(job, seconds=KNOWN_HANG_SECONDS)
        if runner.origin:
            _submit_across(setup.pool, job, task, runner.origin)
        else:
            setup.pool.submit(job)


def _submit_across(pool: Pool, job: Job, task: Observe, origin: str) -> None:
    """The `origin` backend writes the artifact, and then the job's own backend loads it."""
    folder = tempfile.mkdtemp(prefix="conformance-cell-", dir=pool.warm(origin).scratch)

    def loaded(answer: Observation | Failure) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        job.done(answer)

    def written(answer: Observation | Failure) -> None:
        if failure := answer if isinstance(answer, Failure) else answer.failure:
            reason = f"{origin}/{task.runner.path}, which cannot write the file"
            loaded(Failure(failure.stage, "", reason, kind="blocked"))
        else:
            reading = replace(task, folder=folder, exports=False)
            pool.submit(replace(job, task=reading, done=loaded))

    writing = replace(task, runner=Runner(origin, task.runner.path), folder=folder, loads=False)
    pool.submit(replace(job, backend=origin, task=writing, done=written))


def broken_by(trivial: Sequence[Observation]) -> Failure | None:
    """The failure of a runner that raises on every trivial model."""
    failures = [seen.failure or seen.calls[0].failure for seen in trivial]
    return failures[0] if all(failures) else None
