"""Drives a run: plans the cells, has them observed, judges them, and confirms new failures."""

import contextlib
import datetime
import functools
import platform
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from .. import environment, packages
from ..cases.case_files import CaseSource
from ..cases.case_info import CaseInfo
from ..cases.edits import Edit
from ..judge import causes
from ..judge.recurrence import is_worse, recurs, with_spread_of
from ..judge.stored_runs import VOTING_ROLES, Attempt, StoredCase, judge_cells
from ..ledger import record_match
from ..ledger.entries import Ledger
from ..paths import Role, Runner, path_named, reference_of, role_of
from ..records.error_text import signature
from ..records.observation import CellName, Failure, Observation
from ..records.run_folder import Header, Store
from ..records.verdicts import Result
from ..tasks import TRIVIAL_CASES, Observe, Task
from . import devices, earlier_cells, overlay, plan
from .pool import Job, Limits, Pool, on_release
from .shortcuts import Shortcuts, Wanted, is_as_expected

_CASES_IN_MEMORY = 1024
_CONFIRMATIONS = 3  # For each signature.
_REPLAY_MARGIN = 10  # Earlier cells get this many times the CPU time that they first took.
KNOWN_HANG_SECONDS = 30  # There is no need to sit out the whole limit every night.


@dataclass(frozen=True)
class Setup:
    pool: Pool
    sources: tuple[CaseSource, ...]
    ledger: Ledger  # For the versions under test.
    seed: int = 0
    edit: Edit = Edit()
    adapt: Callable[[Observe], Observe] = lambda task: task
    trivial_models_from: float = 5  # Cells of a runner. Fewer take no longer than those models.
    tries_broken_runners: bool = False  # A cell then inherits only a failure that it has shown.
    witnessed: bool = True
    shortcuts: bool = False  # Whether cells may share a build or an export.
    exports: bool = True  # Otherwise the artifact is given, and no exporter need be installed.

    def header(self) -> Header:
        system = f"{platform.system()} {platform.machine()}"
        return Header(
            seed=self.seed,
            versions=packages.versions(self.pool.keras),
            platform=f"{system}, Python {platform.python_version()}",
            started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            keras=self.pool.keras.given,
            packages=list(self.pool.keras.overlay.given),
            dependencies=packages.dependencies(self.pool.keras),
            processor=devices.processor(),
            device=self.pool.device,
        )


@contextlib.contextmanager
def open_setup(
    keras: str | None,
    limits: Limits,
    device: str,
    sources: tuple[CaseSource, ...],
    ledger: Ledger,
    seed: int,
    releases: Sequence[str] = (),
) -> Iterator[Setup]:
    """`keras` and `releases` are as `--keras` and `--package` take them."""
    found = overlay.with_packages(environment.find_keras(keras), releases)
    if device == "cuda":
        devices.check_driver()
    with Pool(found, limits, device) as pool:
        yield Setup(pool, sources, ledger.for_versions(packages.versions(found)), seed)


class Suite:
    """`on_run` sees each cell and reference that has run; `on_result`, each cell's verdict."""

    def __init__(
        self,
        setup: Setup,
        store: Store,
        on_result: Callable[[Result], None] = lambda result: None,
        on_run: Callable[[Observation], None] = lambda seen: None,
    ) -> None:
        if setup.edit != Edit():  # An edited case is not the one that was recorded.
            setup = replace(setup, ledger=replace(setup.ledger, records=()))
        self.setup, self.store, self._on_result, self._on_run = setup, store, on_result, on_run
        self.results: dict[tuple[str, str], Result] = {}
        self._cases: dict[str, CaseInfo] = {}
        self._references: dict[str, set[Runner]] = defaultdict(set)  # Asked for, by case.
        self._awaited: Counter[str] = Counter()  # References that have not come in, by case.
        self._unjudged: dict[str, list[str]] = defaultdict(list)
        self._wanted: set[tuple[str, str]] = set()
        self._voters_seen: Counter[str] = Counter()
        self._redone: set[CellName] = set()
        self._stored_case = functools.lru_cache(_CASES_IN_MEMORY)(self._open_case)
        self._shortcuts = Shortcuts(
            setup.pool, setup.sources, setup.seed, setup.ledger, self._alone, store.log
        )

    def _open_case(self, case: str, voters_seen: int) -> StoredCase:
        """A reference is judged once for all its cells, unless another voter has come in since."""
        return StoredCase(self.store, self._cases[case], self.setup.ledger)

    def run(self, cells: Sequence[tuple[CaseInfo, Runner]]) -> list[Result]:
        """What the store already holds is not run again."""
        self._cases |= {case.id: case for case, _ in cells}
        keys = [(case.id, str(runner)) for case, runner in cells]
        self._wanted.update(keys)
        self.store.plan({case.id: case for case, _ in cells}.values(), keys)
        by_runner, backends = defaultdict(list), defaultdict(set)
        for case, runner in cells:
            by_runner[runner].append(case)
            if self.setup.shortcuts:
                self._shortcuts.note(case, runner)
            if not (self.setup.exports and plan.missing_modules(runner)):
                backends[case.id].add(runner.backend)
        # Gradients are put to the vote, so a case is judged once all of them are in.
        self._awaited.update(c.id for c, runner in cells if (runner.role is Role.GRADIENTS))
        # An earlier call may have run a cell as a reference only, and so not judged it.
        for case, runner in cells:
            if runner in self._references[case.id]:
                self._observe(case.id, runner, self._observed)
        for case_id, names in backends.items():
            case = self._cases[case_id]
            self._refer(case, sorted(names | {case.reference} - {""}))
        for runner, cases in by_runner.items():
            if runner.role is not Role.REFERENCE:
                self._start(runner, cases)
        self._shortcuts.flush()
        with self.store.batching() as commit_if_due:
            self.setup.pool.drain(commit_if_due)
        self._repeat_at_record_seed(keys)
        return [self.results[key] for key in keys]

    def _repeat_at_record_seed(self, cells: Sequence[CellName]) -> None:
        """A record holds for one seed, so with another the cells in doubt also run with that."""
        repeated = []
        jobs: dict[CellName, int] = {}
        for case, runner in cells:
            if not record_match.is_decided_at_record_seed(self.results[case, runner]):
                continue
            seed = record_match.record_seed(self.setup.ledger, case, runner)
            if seed is not None and seed != self.setup.seed:
                repeated.append((case, runner))
                roles = (Role.REFERENCE, role_of(runner))
                voters = [r for r in self.store.observed(case) if role_of(r) in VOTING_ROLES]
                needed = [runner, *(voter for voter in voters if role_of(voter) in roles)]
                jobs |= {(case, each): seed for each in needed}
        for (case, runner), seed in jobs.items():
            self._observe(case, Runner.parse(runner), lambda _: None, Attempt.RECORD_SEED, seed)
        self.setup.pool.drain()
        for cell in repeated:
            self._judge_again(*cell)

    def confirm(self, only: Callable[[Result], bool] = lambda result: True) -> None:
        """Runs some cells of each new failure again, each in a process of its own."""
        counts: Counter[tuple[str, ...]] = Counter()
        chosen = []
        for result in list(self.results.values()):
            new = [f for f in result.failures if not f.known and not f.follows]
            if new and not result.inherited and only(result):
                counts[signature := causes.key(result, new[0])] += 1
                seen = self.store.get(result.case, result.runner)
                if counts[signature] <= _CONFIRMATIONS or (seen and seen.shortcut):
                    chosen.append(result)
                    runner = Runner.parse(result.runner)
                    self._observe(result.case, runner, lambda _: None, Attempt.ALONE)
        self.setup.pool.drain()
        for first in chosen:
            if self._judge_again(first.case, first.runner).flaky:
                self._find_earlier_cells(first)
                if self._judge_again(first.case, first.runner).flaky:
                    self._drop_quick_compilation(first)

    def _drop_quick_compilation(self, first: Result) -> None:
        """No user compiles as a shortcut on JAX does, so there the run with the defaults counts."""
        seen = self.store.get(first.case, first.runner)
        alone = self.store.get(first.case, first.runner, Attempt.ALONE)
        if seen and alone and seen.shortcut and first.backend == "jax":
            self.store.add(alone)
            self._judge_again(first.case, first.runner)

    def _judge_again(self, case: str, runner: str) -> Result:
        (result,) = judge_cells(self.store, self._cases[case], [runner], self.setup.ledger)
        self.results[case, runner] = result
        return result

    def _find_earlier_cells(self, first: Result) -> None:
        """A failure that stays away in a fresh process may need what an earlier cell left."""
        history: dict[CellName, float] = {}
        seen = self.store.get(first.case, first.runner)
        shared = self._shortcuts.previous if seen and seen.shortcut else {}
        while seen and (cell := shared.get((seen.case, seen.runner), seen.previous)):
            if cell in history or not (seen := self.store.get(*cell)):
                break
            history[cell] = seen.seconds
        stored = StoredCase(self.store, self._cases[first.case], self.setup.ledger)
        runner = Runner.parse(first.runner)

        def fails_after(cells: tuple[CellName, ...]) -> bool:
            trials: list[Observation] = []
            task = replace(self._task(first.case, runner, self.setup.seed), after=cells)
            extra = _REPLAY_MARGIN * sum(history[cell] for cell in cells)
            self._submit(task, trials.append, alone=True, extra_seconds=extra)
            self.setup.pool.drain()
            if found := recurs(first, stored.rerun(trials[0])):
                self.store.add(trials[0], Attempt.AFTER)  # Each that fails has fewer cells.
            return found

        earlier_cells.fewest(list(reversed(history)), fails_after)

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

        def probe() -> None:
            for name in TRIVIAL_CASES:
                self._observe(name, runner, tried)

        def first_seen(seen: Observation) -> None:
            """A runner that has run one model is not broken, and needs no trivial ones."""
            if broken_by([seen]):
                probe()
            else:
                self._launch(runner, cases, None)

        # Options are sampled thinly, and would be tried more than they are run.
        if (
            len(cases) < self.setup.trivial_models_from * (1 + 9 * bool(runner.options))
            or not path_named(runner.path).export
            or (self.setup.shortcuts and path_named(runner.path).is_together_on(runner.backend))
            or runner.is_bare
        ):
            self._launch(runner, cases, None)
        elif self.setup.tries_broken_runners:
            probe()
        else:
            self._observe(cases[0].id, runner, first_seen)
            self._shortcuts.flush(packs_only=True)

    def _launch(self, runner: Runner, cases: list[CaseInfo], broken: Failure | None) -> None:
        if broken and self.setup.tries_broken_runners:

            def observed(seen: Observation) -> None:
                own = seen.failure or seen.calls[0].failure
                if own and signature(own.text) == signature(broken.text):
                    self.store.add(seen := replace(seen, failure=own, calls=[], inherited=True))
                self._observed(seen)

            for case in cases:
                self._observe(case.id, runner, observed)
        elif broken:
            self._inherit(runner, cases, broken)
        else:
            for case in cases:
                self._observe(case.id, runner, self._observed)
            if not path_named(runner.path).is_together_on(runner.backend):
                self._shortcuts.flush(packs_only=True)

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
        has_formula = seen.calls and all(call.formula for call in seen.calls)
        if not (has_formula or self._cases[seen.case].reference):
            witness = plan.witness(Runner.parse(seen.runner).backend)
            if self.setup.witnessed and len(self._references[seen.case]) == 1:
                self._refer(self._cases[seen.case], [witness])
                self._shortcuts.flush(case=seen.case)
        self._awaited[seen.case] -= 1
        self._observed(seen)

    def _observed(self, seen: Observation) -> None:
        self._awaited[seen.case] -= role_of(seen.runner) is Role.GRADIENTS
        self._on_run(seen)
        if (seen.case, seen.runner) in self._wanted:
            self._unjudged[seen.case].append(seen.runner)
        self._judge_if_ready(seen.case)

    def _judge_if_ready(self, case: str) -> None:
        if self._awaited[case] or not (runners := self._unjudged.pop(case, None)):
            return
        stored = self._stored_case(case, self._voters_seen[case])
        for result in filter(None, map(stored.result, runners)):
            if again := self._resting_on_shortcuts(stored, result):
                self._unjudged[case].append(result.runner)
                for seen in (each for each in again if (case, each.runner) not in self._redone):
                    self._redo(seen)
            else:
                self.results[case, result.runner] = result
                self._on_result(result)

    def _resting_on_shortcuts(self, stored: StoredCase, result: Result) -> list[Observation]:
        """What must run again by itself before this result may stand."""
        if result.verdict == "pass" and not result.share and not result.copies:
            return []
        own = self.store.get(result.case, result.runner)
        voters = [each for each in stored.voters if each.shortcut]
        is_voter = role_of(result.runner) in VOTING_ROLES
        lacks_spread = any(each.lacks_spread for each in voters)
        if result.verdict == "pass" and not (is_voter and result.voters != ("formula",)):
            result = replace(result, share=0)  # Only a vote can get more voters later, in a merge.
        is_packed_failure = own and own.shortcut == "pack" and result.verdict != "pass"
        if is_as_expected(result, lacks_spread) and not is_packed_failure:
            return []
        found = {each.runner: each for each in (*voters, own) if each and each.shortcut}
        is_running = self._awaited[result.case] > 0
        return [e for e in found.values() if is_running or (e.case, e.runner) not in self._redone]

    def _redo(self, first: Observation) -> None:
        case = self._cases[first.case]

        def done(again: Observation) -> None:
            # A failure that was really there may need what an earlier cell left in the process.
            # It stays, and `confirm` looks for that cell.
            if first.shortcut == "together" and is_worse(first, again, case):
                again = replace(with_spread_of(again, first), lacks_spread=False)
            self._keep(again)
            self._awaited[case.id] -= 1
            self._judge_if_ready(case.id)

        self._redone.add((case.id, first.runner))
        self._awaited[case.id] += 1
        task = self._task(case.id, Runner.parse(first.runner), self.setup.seed)
        self._submit(task, done, alone=False)

    def _keep(self, seen: Observation, attempt: Attempt = Attempt.FIRST) -> None:
        self._voters_seen[seen.case] += role_of(seen.runner) in VOTING_ROLES
        self.store.add(replace(seen, functions=()) if seen.functions else seen, attempt)

    def _alone(self, wanted: Wanted) -> None:
        task = self._task(wanted.case.id, wanted.runner, self.setup.seed)
        self._submit(task, wanted.then, alone=False)

    def _observe(
        self,
        case: str,
        runner: Runner,
        then: Callable[[Observation], None],
        attempt: Attempt = Attempt.FIRST,
        seed: int | None = None,
    ) -> None:
        if (stored := self.store.get(case, str(runner), attempt)) is not None:
            then(stored)
            return

        def keep(seen: Observation) -> None:
            self._keep(seen, attempt)
            then(seen)

        may_share = self.setup.shortcuts and attempt is Attempt.FIRST and case in self._cases
        if may_share and self._shortcuts.take(Wanted(self._cases[case], runner, keep)):
            return
        task = self._task(case, runner, self.setup.seed if seed is None else seed)
        self._submit(task, keep, alone=attempt is Attempt.ALONE)

    def _task(self, case: str, runner: Runner, seed: int) -> Observe:
        return self.setup.adapt(Observe(case, runner, self.setup.sources, seed, self.setup.edit))

    def _submit(
        self,
        task: Observe,
        then: Callable[[Observation], None],
        *,
        alone: bool,
        extra_seconds: float = 0.0,
    ) -> None:
        setup, case, runner = self.setup, task.case, task.runner
        previous: list[CellName] = []

        def follows(earlier: Task) -> None:
            if isinstance(earlier, Observe):
                previous.append((earlier.case, str(earlier.runner)))

        def done(answer: Observation | Failure) -> None:
            seen = Observation(case, str(runner), answer) if isinstance(answer, Failure) else answer
            then(replace(seen, after=task.after, previous=previous[-1] if previous else None))

        log = self.store.log(case, str(runner))
        urgent, cost = runner.role is Role.REFERENCE, plan.cost(runner).seconds
        job = Job(runner.backend, runner.path, task, done, cost, urgent, alone, log)
        job = replace(job, follows=follows, extra_seconds=extra_seconds)
        if case in self._cases and setup.ledger.lists_as_hanging(self._cases[case], str(runner)):
            job = replace(job, seconds=KNOWN_HANG_SECONDS)
        if runner.origin or runner.release:
            _submit_across(setup.pool, job, task)
        else:
            setup.pool.submit(job)


def _submit_across(pool: Pool, job: Job, task: Observe) -> None:
    """Another backend or release writes the artifact, and then the job's own backend loads it."""
    origin = task.runner.origin or task.runner.backend
    writer = on_release(origin, task.runner.release)
    folder = tempfile.mkdtemp(prefix="conformance-cell-", dir=pool.warm(writer).scratch)

    def loaded(answer: Observation | Failure) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        job.done(answer)

    def written(answer: Observation | Failure) -> None:
        if failure := answer if isinstance(answer, Failure) else answer.failure:
            reason = f"{writer}/{task.runner.path}, which cannot write the file"
            blocked = Failure(failure.stage, "", reason, kind="blocked")
            # A missing package is a fact about this environment, and is recorded apart.
            loaded(failure if failure.kind == "not_installed" else blocked)
        else:
            reading = replace(task, folder=folder, exports=False)
            pool.submit(replace(job, task=reading, done=loaded))

    writing = replace(task, runner=Runner(origin, task.runner.path), folder=folder, loads=False)
    pool.submit(replace(job, backend=writer, task=writing, done=written))


def broken_by(trivial: Sequence[Observation]) -> Failure | None:
    """The failure of a runner that raises on every trivial model."""
    failures = [seen.failure or seen.calls[0].failure for seen in trivial]
    return failures[0] if all(each and each.kind != "blocked" for each in failures) else None
