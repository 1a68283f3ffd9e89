"""Drives a `check`: examines the model, runs its cells, and follows up each failure."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..cases.manifest import CaseInfo
from ..errors import UsageError
from ..execute import devices, plan
from ..execute.observation import Failure
from ..execute.paths import Runner, path_named
from ..execute.pool import Job
from ..execute.store import Store
from ..execute.tasks import Observe
from ..explain.blueprint import Resolve
from ..explain.trials import scratch_store
from ..judge import ledger_files
from ..judge.ledger import Entry, Ledger
from ..judge.verdicts import WORST_FIRST, Result
from ..report.terminal import sizes_text
from ..suite import Setup, Suite
from . import files, study
from .blame import Culprit, blame
from .dissecting import Anatomy, Dissect
from .examining import Examine
from .grids import PARTS
from .outcome import Blamed, Outcome, Row, inferred
from .recognising import entry_for, known_cause
from .request import Request, probers
from .study import Study

FOLDER = "model"


class Inquiry:
    """`say` gets lines of progress. The setup's ledger names causes, and accepts nothing."""

    def __init__(
        self, request: Request, setup: Setup, store: Store, say: Callable[[str], None]
    ) -> None:
        self.request, self.store, self._say = request, store, say
        self._causes, self._folder = setup.ledger, (store.folder / FOLDER).resolve()
        own = ledger_files.load(request.known).for_versions(store.header.versions).entries
        self.setup = replace(
            setup,
            folders=(str(self._folder),),
            ledger=Ledger(own if request.accepts else [], setup.ledger.refusals),
            probes_from=math.inf if request.artifact else 0,
            exports=not request.artifact,
        )
        self._runners, self._notes = request.runners(), list[str]()
        self._artifacts = store.folder.resolve() / "artifacts"

    def examine(self) -> Study:
        request, pool = self.request, self.setup.pool
        self._folder.mkdir(exist_ok=True)
        source = replace(request.source, file=files.loadable(request.source, self._folder))
        for backend in dict.fromkeys([*probers(self._runners)[:1], self._runners[0].backend]):
            pool.warm(backend)
        backends = {runner.backend for runner in self._runners}
        pool.warm(plan.witness(*backends) if len(backends) == 1 else self._runners[-1].backend)
        devices.check_backends(pool, backends)
        task = Examine(source, str(self._folder), request.dims, request.example, self.setup.seed)
        reasons = []
        for backend in probers(self._runners):  # A model may be written for one backend.
            (found,) = pool.gather([Job(backend, "questions", task, alone=True)])
            if isinstance(found, Study):
                self._prober = backend
                return self._settle(replace(found, tolerance=request.tolerance))
            reasons.append(
                f"Loading the model failed: {found.text}." if isinstance(found, Failure) else found
            )
            if "--import" in reasons[-1][-60:] or "--unsafe" in reasons[-1]:
                break
        raise UsageError(reasons[0])

    def _settle(self, found: Study) -> Study:
        study.write(self._folder, found)
        if self.request.artifact:
            files.stage_artifact(self.request.artifact, self._folder / "artifact")
            found = self._as_declared(replace(found, weights=found.weights[:1]))
            study.write(self._folder, found)
        return found

    def _as_declared(self, found: Study) -> Study:
        """An artifact that was exported for fixed sizes is held to those."""
        if found.source.function:
            found = replace(found, weights=("own",), vacuous={})
        (runner,) = self._runners
        task = self._adapt(Observe(study.WHOLE, runner, self.setup.folders, self.setup.seed))
        (seen,) = self.setup.pool.gather([Job(runner.backend, runner.path, task, alone=True)])
        specs = [] if isinstance(seen, Failure) else seen.declared_inputs or []
        fixed = {
            axis: size
            for each, spec in zip(found.inputs, specs, strict=False)
            for axis, size in zip(each.axes, (spec and spec.shape) or (), strict=False)
            if isinstance(axis, str) and size is not None and axis not in self.request.dims
        }
        if not fixed:
            return found
        self._notes.append(f"The artifact takes only {sizes_text(fixed)}, so no other was tried.")
        return replace(
            found,
            inputs=[
                replace(i, axes=tuple(fixed.get(str(a), a) for a in i.axes)) for i in found.inputs
            ],
            dims=[dim for dim in found.dims if dim.name not in fixed],
            sizes=[{n: size for n, size in row.items() if n not in fixed} for row in found.sizes],
        )

    def _adapt(self, task: Observe) -> Observe:
        if not path_named(task.runner.path).export or task.case != study.WHOLE:
            return task
        task = replace(task, shows_graph=self.request.verbose)
        if self.request.artifact:
            return replace(task, folder=str(self._folder / "artifact"), exports=False)
        if not self.request.keep or task.runner.origin:
            return task
        folder = self._kept(str(task.runner))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return replace(task, folder=str(folder))

    def _kept(self, runner: str) -> Path:
        return self._artifacts / runner.replace("/", "-")

    def conclude(self, found: Study) -> tuple[Outcome, list[Result]]:
        cases = [self._resolve([name], self.setup)[name] for name in found.cases.values()]
        cells = [(case, r) for case in cases for r in self._runners if plan.applies(case, r)]
        setup = replace(self.setup, adapt=self._adapt)
        suite = Suite(setup, self.store, lambda r: self._say(f"{r.runner}: {r.verdict}"))
        suite.run(cells)
        suite.confirm(only=lambda result: not result.findings[0].error)
        results = [suite.results[case.id, str(runner)] for case, runner in cells]
        by_runner = defaultdict(list)
        for result in results:
            by_runner[result.runner].append(result)
        rows = {runner: self._row(found, each) for runner, each in by_runner.items()}
        if self.request.blames and not self.request.artifact:
            rows = self._follow_up(found, rows)
        results = [
            replace(r, blame=rows[r.runner].result.blame, part=rows[r.runner].result.part)
            if r.failed
            else r
            for r in results
        ]
        if len(found.vacuous) == len(found.weights) or (self.request.artifact and found.vacuous):
            self._notes.append("With vacuous weights a pass proves nothing. Try --example.")
        outcome = Outcome(
            self.request.name, found, list(rows.values()), self._notes, str(self.store.folder)
        )
        return outcome, results

    def _row(self, found: Study, results: list[Result]) -> Row:
        weights = {case: name for name, case in found.cases.items()}
        telling = [r for r in results if weights[r.case] not in found.vacuous]
        # With vacuous weights only a failure says anything; among equals, the telling one.
        heard = [*telling, *(r for r in results if r.failed)] or results
        worst = min(heard, key=lambda r: (r.known is not None, WORST_FIRST.index(r.verdict)))
        worst = worst if worst.failed else next((r for r in heard if r.failed), worst)
        safe = bool(telling) and worst.verdict == "pass" and not worst.copies
        folder, file = self._kept(worst.runner), path_named(worst.path).file
        if not safe:
            shutil.rmtree(folder, ignore_errors=True)
        seen, case = self.store.get(study.WHOLE, worst.runner), self.store.cases()[worst.case]
        entry = (
            entry_for(self._causes, case, worst.runner, worst.findings[0]) if worst.failed else None
        )
        return Row(
            worst,
            safe,
            counts=worst.is_new and (not worst.inherited or bool(self.request.paths)),
            cause=_titled(entry),
            kept=str(folder / file) if folder.exists() else None,
            graph=seen.graph if seen else "",
        )

    def _follow_up(self, found: Study, rows: dict[str, Row]) -> dict[str, Row]:
        troubled = [
            row.result
            for row in rows.values()
            if (row.result.failed or row.state == "unsupported") and not row.result.inherited
        ]
        own = [result for result in troubled if not result.findings[0].follows]
        if not own:
            return rows
        self._say(f"Looking for the layers behind {', '.join(result.runner for result in own)}")
        case = max(result.case for result in own)  # Seeded weights, if those failed.
        task = Dissect(str(self._folder), case, self.setup.seed)
        (anatomy,) = self.setup.pool.gather([Job(self._prober, "questions", task, alone=True)])
        culprits: dict[str, list[Culprit]] = {}
        if isinstance(anatomy, Anatomy) and anatomy.pieces:
            culprits = blame(anatomy, own, self._run_parts)
        self._say("Trying workarounds")
        workarounds = self._workarounds(found, rows, own)
        for result in troubled:
            source = result.findings[0].follows or result.runner
            blamed = self._summarise(culprits.get(source, []))
            names = tuple(name for each in blamed for name in each.layers)
            if source in culprits and not names and isinstance(anatomy, Anatomy):
                names = (anatomy.name,)
                blamed = [Blamed([anatomy.name], "the model as a whole", False, "", result.case)]
            rows[result.runner] = replace(
                rows[result.runner],
                result=replace(result, blame=names, part=blamed[0].case if blamed else None),
                blamed=blamed,
                workarounds=workarounds.get(result.runner, []),
            )
        return rows

    def _summarise(self, culprits: list[Culprit]) -> list[Blamed]:
        groups: dict[tuple[object, ...], Blamed] = {}
        for culprit in culprits:
            pieces, cause = culprit.stretch.pieces, _titled(known_cause(self._causes, culprit))
            kind = " + ".join(dict.fromkeys(piece.kind for piece in pieces))
            detail = f"{culprit.finding.verdict}: {culprit.finding.detail}"
            first = Blamed([], kind, len(pieces) > 1, detail, culprit.case.id, cause)
            layers = groups.setdefault((kind, cause, len(pieces)), first).layers
            layers += [piece.name for piece in pieces if piece.name not in layers]
        return list(groups.values())

    def _resolve(self, names: Sequence[str], setup: Setup) -> dict[str, CaseInfo]:
        # A lane of its own for each set of folders, since a worker reads a folder once.
        lane = f"resolving {len(setup.folders)}"
        jobs = [Job(self._prober, lane, Resolve(setup.folders, name)) for name in names]
        answers = zip(names, setup.pool.gather(jobs), strict=True)
        return {name: case for name, case in answers if isinstance(case, CaseInfo)}

    def _run(
        self, asked: Sequence[tuple[str, Runner]], setup: Setup
    ) -> dict[tuple[str, str], tuple[CaseInfo, Result]]:
        cases = self._resolve(list(dict.fromkeys(name for name, _ in asked)), setup)
        cells = [(cases[n], r) for n, r in asked if n in cases and plan.applies(cases[n], r)]
        witnessed = any(runner.path == "eager" for _, runner in cells)
        with scratch_store(setup) as store:
            results = Suite(replace(setup, probes_from=math.inf, witnessed=witnessed), store).run(
                cells
            )
        return {(r.case, r.runner): (cases[r.case], r) for r in results}

    def _run_parts(
        self, asked: Sequence[tuple[str, Runner]]
    ) -> dict[tuple[str, str], tuple[CaseInfo, Result]]:
        return self._run(asked, replace(self.setup, folders=(str(self._folder / PARTS),)))

    def _workarounds(
        self, found: Study, rows: dict[str, Row], failed: list[Result]
    ) -> dict[str, list[str]]:
        """Only what was tried and passed."""
        telling = [case for weights, case in found.cases.items() if weights not in found.vacuous]
        if not telling:
            return {}
        fixed = {name: size for name, size in found.sizes[0].items() if name != "batch"}
        variant = "@batch_only" if len(fixed) < len(found.dims) else "@static"
        advice: dict[str, list[str]] = defaultdict(list)
        ideas = []
        for result in (result for result in failed if not path_named(result.path).is_keras):
            runner = Runner.parse(result.runner)
            twins = [n for n, row in rows.items() if row.safe and row.result.path == runner.path]
            advice[result.runner] += (
                [f"export from another backend: {', '.join(twins)}"] if twins else []
            )
            if fixed:
                words = f"export with an input_signature that fixes {sizes_text(fixed)}"
                ideas.append((result.runner, telling[0] + variant, runner, words))
            for name in path_named(runner.path).alternatives if not twins else ():
                other = replace(runner, path=name)
                if path_named(name).cost(runner.backend) and not plan.missing_modules(other):
                    ideas.append((result.runner, telling[0], other, f"use the path {other}"))
        tried = self._run([(case, runner) for _, case, runner, _ in ideas], self.setup)
        for failing, case, runner, words in ideas:
            if (cell := tried.get((case, str(runner)))) and cell[1].verdict == "pass":
                advice[failing].append(words)
        return advice


def _titled(entry: Entry | None) -> str | None:
    return entry and f"{entry.title} [{entry.id}]"


def check(
    request: Request,
    setup: Setup,
    store: Store,
    say: Callable[[str], None],
    show: Callable[[str], None],
) -> Outcome:
    """`show` gets what was inferred, as soon as it is known."""
    inquiry = Inquiry(request, setup, store, say)
    say(f"Loading {request.name}, and finding the sizes that it takes")
    found = inquiry.examine()
    show("\n".join(inferred(request.name, found)))
    outcome, results = inquiry.conclude(found)
    store.finish(results)
    if not any(result.judged for result in results) and not any(r.failed for r in results):
        show(outcome.findings())
        raise UsageError("Nothing was judged. The lines above say why; `doctor` may help.")
    return outcome
