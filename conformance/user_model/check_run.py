"""Runs a user's model on runners, and gives each its answer."""

import contextlib
import functools
import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..cases.case_info import CaseInfo
from ..execute import plan
from ..execute.suite import Setup, Suite
from ..judge.stored_runs import judge_cells
from ..ledger import files as ledger_files
from ..ledger.entries import Ledger
from ..paths import Role, Runner, path_named, role_of
from ..records.observation import Observation
from ..records.run_folder import Store
from ..records.verdicts import WORST_FIRST, Result
from ..remedy import write_note
from ..scratch import Scratch
from ..tasks import Observe
from . import prepare
from .blame import follow_up
from .blame.known_cause import entry_for, titled
from .profile import WHOLE, ModelProfile
from .report import RunnerResult
from .request import Request
from .size_ranges import find_range
from .sources import whole_model
from .tasks import ObserveModel

FOLDER = "model"  # The folder for the profile, within the run folder.


def artifact_folder(runner: str) -> str:
    return f"artifacts/{runner.replace('/', '-')}"


@contextlib.contextmanager
def scratch_run(
    request: Request, profile: ModelProfile, setup: Setup, home: Path
) -> Iterator["CheckRun"]:
    """A run that leaves nothing behind. `home` holds the profile's files."""
    header = setup.header()
    with Scratch() as scratch, contextlib.closing(Store.create(scratch.path, header)) as store:
        moved = prepare.move(profile, home, scratch.path / FOLDER)
        yield CheckRun(request, moved, setup, store, scratch.path)


class CheckRun:
    def __init__(
        self,
        request: Request,
        profile: ModelProfile,
        setup: Setup,
        store: Store,
        out: Path,
        say: Callable[[str], None] = lambda line: None,
    ) -> None:
        """The `store` is built aside. The report names its files as they will be in `out`."""
        self.request, self.profile, self._store, self._say = request, profile, store, say
        self._backends = list({r.backend for r in request.runners()} | {profile.reference} - {""})
        self._folder, self._out = store.folder.resolve(), out
        self.home = self._folder / FOLDER
        # The built-in ledger names causes. Only the user's own can accept one.
        self._causes = setup.ledger
        own = ledger_files.load(request.known).for_versions(store.header.versions).entries
        self.setup = replace(
            setup,
            sources=(whole_model(self.home),),
            ledger=Ledger(own if request.accepts else [], setup.ledger.refusals),
            trivial_models_from=0 if request.probes_runners else math.inf,
            tries_broken_runners=True,
            exports=not request.artifact,
        )

    def results(self) -> tuple[list[Result], dict[str, RunnerResult]]:
        results = self._run(self.request.runners())
        return results, self._rows(results)

    def judge(self, runner: Runner) -> RunnerResult:
        """One more runner's answer. The references that earlier ones needed are not run again."""
        return self._rows(self._run([runner], confirms=False))[str(runner)]

    def _rows(self, results: list[Result]) -> dict[str, RunnerResult]:
        by_runner = defaultdict(list)
        for result in results:
            by_runner[result.runner].append(result)
        return {runner: self._row(each) for runner, each in by_runner.items()}

    @functools.cached_property
    def _cases(self) -> dict[str, CaseInfo]:
        return follow_up.resolve(self.setup, self.profile, list(self.profile.cases.values()))

    def _run(self, runners: Sequence[Runner], confirms: bool = True) -> list[Result]:
        cases = self._cases
        cells = [(case, r) for case in cases.values() for r in runners if plan.applies(case, r)]

        def named(cell: Result | Observation) -> str:
            return f"{cell.runner}{', seeded' * (cell.case != WHOLE)}"

        def note(result: Result) -> None:
            self._say(f"{named(result)}: {result.verdict}")

        def note_reference(seen: Observation) -> None:  # Shows progress before any verdict.
            if role_of(seen.runner) is Role.REFERENCE:
                self._say(f"{named(seen)} has run")

        suite = Suite(replace(self.setup, adapt=self._adapt), self._store, note, note_reference)
        suite.run(cells)
        suite.confirm(only=lambda result: confirms and not result.findings[0].error)
        results = [suite.results[case.id, str(runner)] for case, runner in cells]
        # A pass that copies a wrong reference is no pass, so the reference's failure is shown.
        copied = {(r.case, r.copies) for r in results if r.copies} - set(suite.results)
        for name, runner in sorted(copied):
            self._store.plan([cases[name]], [(name, runner)])
            results += judge_cells(self._store, cases[name], [runner], self.setup.ledger)
        return results

    def _adapt(self, task: Observe) -> Observe:
        # Measuring takes four more runs, and numpy is many times slower than the others.
        measured = [b for b in self._backends if b != "numpy"] or self._backends
        task = replace(task, borrows_spread=task.runner.backend not in measured)
        if task.case != WHOLE:
            return task
        task = ObserveModel(**vars(task), example=self.request.example)
        if not path_named(task.runner.path).export:
            return task
        task = replace(task, shows_graph=self.request.verbose)
        if self.request.artifact:
            return replace(
                task, folder=str(self._folder / FOLDER / prepare.ARTIFACT), exports=False
            )
        if not self.request.keep or task.runner.origin or self.profile.weights[0] != "own":
            return task
        folder = self._kept(str(task.runner))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if self.request.wishes:
            write_note(folder, self.request.wishes)
        return replace(task, folder=str(folder))

    def _kept(self, runner: str) -> Path:
        return self._folder / artifact_folder(runner)

    def _row(self, results: list[Result]) -> RunnerResult:
        telling = [result for result in results if result.case in self.profile.telling]
        # Where the outputs hardly depend on the inputs, a pass proves nothing but a failure counts.
        heard = [*telling, *(result for result in results if result.failed)] or results
        worst = min(heard, key=lambda r: (not r.is_new, WORST_FIRST.index(r.verdict)))
        if self.request.artifact:  # Blame nobody: the file may come from another model.
            worst = replace(
                worst, findings=[replace(f, culprit=None, note="") for f in worst.findings]
            )
        safe = bool(telling) and worst.verdict == "pass" and not worst.copies
        folder, entry = self._kept(worst.runner), None
        if not safe:
            shutil.rmtree(folder, ignore_errors=True)
        if worst.failed:
            case = self._store.cases()[worst.case]
            entry = entry_for(self._causes, case, worst.runner, worst.findings[0])
        seen = self._store.get(WHOLE, worst.runner)
        kept = self._out.resolve() / artifact_folder(worst.runner) / path_named(worst.path).file
        return RunnerResult(
            worst,
            safe,
            counts=worst.is_new and (not worst.inherited or bool(self.request.paths)),
            cause=titled(entry),
            kept=str(kept) if folder.exists() else None,
            graph=seen.graph if seen else "",
            export_call=seen.export_call if seen else (),
            has_arguments=bool(seen and seen.has_arguments),
            rows=seen.rows if seen else None,
            doubts=seen.doubts if seen else [],
        )

    def with_blame(self, rows: dict[str, RunnerResult]) -> dict[str, RunnerResult]:
        troubled = [
            row.result
            for row in rows.values()
            if (row.result.failed or row.state == "unsupported") and not row.result.inherited
        ]
        troubled = [r for r in troubled if any(f.has_repro for f in r.findings)]
        # A name that a package has dropped is no layer's fault.
        troubled = [result for result in troubled if not result.findings[0].lacks]
        own = [result for result in troubled if not result.findings[0].follows]
        if not own:
            return {}
        self._say(f"Looking for the layers behind {', '.join(result.runner for result in own)}")
        layers = follow_up.find_layers(self.setup, self.profile, own, self._causes)
        changed = {}
        for result in troubled:
            blamed = layers.get(result.findings[0].follows or result.runner, [])
            guilty = [name for each in blamed if each.explains for name in each.layers]
            names = tuple(dict.fromkeys(guilty))
            is_export = result in own and not path_named(result.path).is_keras
            changed[result.runner] = replace(
                rows[result.runner],
                result=replace(result, blame=names, part=blamed[0].case if blamed else None),
                blamed=blamed,
                right_sizes=find_range(self.setup, self.profile, result) if is_export else None,
            )
        return changed
