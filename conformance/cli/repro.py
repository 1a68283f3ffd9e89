"""`repro`: from a failing cell to a script and a report."""

import argparse
import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .. import environment
from ..changes.keras_source import KerasSource
from ..changes.suspects import Suspects
from ..errors import UsageError
from ..execute import plan
from ..execute.single_cells import CellRun, try_cell, try_cells
from ..execute.suite import Setup
from ..explain import issue, repro_files
from ..explain.shrink import FailingCell, Shrinker, same_fault
from ..judge import causes
from ..paths import Runner, all_paths, reference_of
from ..records.observation import CellName
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO
from ..records.run_folder import Store
from ..records.verdicts import Result
from ..report.terminal import printable, sizes_text
from ..tasks import Observe
from ..user_model.blame.subgraph import PART
from ..user_model.check_run import FOLDER
from ..user_model.prepare import ARTIFACT
from ..user_model.sources import PARTS
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "repro",
        summary="shrink a failing cell into a script and a report",
        description="Shrinks one failing cell, and writes a standalone script, a test and the"
        " text of a bug report. The script exits 1 while the fault is there, and 0 once it is"
        " fixed.",
        example="repro ops/sobel_edges --runner torch/onnx --out repro",
    )
    options.add_cell(parser)
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help=f"the folder for {', '.join(repro_files.FILES)}",
    )
    add("--run", type=Path, metavar="RUN", help="take the seed, cases and Keras from this run")
    add_shrink(parser)
    options.add_known(parser)
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def add_shrink(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shrink",
        type=options.number(float, 0),
        default=60,
        metavar="SECONDS",
        help="the time to spend on shrinking (default: %(default)s)",
    )


def handle(args: argparse.Namespace) -> int:
    runner = options.runner(args.runner)
    earlier: list[Result] = []
    candidates = [args.case]
    if args.run:
        store = Store.open(args.run)
        earlier = store.read_results()
        args.seed = store.header.seed if args.seed is None else args.seed
        args.cases, args.keras = (
            args.cases or store.header.case_folders,
            args.keras or store.header.keras,
        )
        args.with_cases = args.with_cases or store.header.added_folders
        if store.header.model:
            candidates = _from_check(args, store, earlier)
    OutputFolder(args.out, REPRO)  # Raises for a folder that cannot take the files.
    target = (args.case.replace(" ", ""), str(runner))
    needs = next((r.needs for r in earlier if (r.case, r.runner) == target), ())
    if needs:
        candidates = [args.case]
    with options.workers(args) as plain, _installed_keras(args, plain) as installed:
        setup = _after(needs, target, plain)
        cell_runs = (try_cell(setup, name, runner) for name in candidates)
        cell_run = next((t for t in cell_runs if t.result.failed or t.case.id == args.case), None)
        cell_run = cell_run or try_cell(setup, args.case, runner)
        original = _failing_cell(cell_run, setup, needs)
        doing = "It needs an earlier cell, so it is not shrunk" if needs else "Shrinking"
        print(
            f"{cell_run.case.id} on {runner}: {original.finding.verdict}. {doing}.", file=sys.stderr
        )
        # The id of a part of a user's model names its layers and weights, so it cannot be shrunk.
        is_part = cell_run.case.id.startswith(f"{PART}[")
        shrinker = Shrinker(setup, original, args.shrink, keep_id=is_part)
        shrunk = original if needs else shrinker.shrink()
        others = [
            r
            for r in earlier
            if r.case in (cell_run.case.id, args.case) and r.runner != str(runner)
        ]
        others = [cell_run.result, *(others or neighbours(setup, cell_run))]
        release = installed and _after(needs, target, installed)
        suspects = _suspects(setup, original, earlier or others)
        written = repro_files.file(setup, shrunk, original, others, args.out, release, suspects)
    shrunk = written.failing
    if written.problem:
        print(f"Do not file this: {printable(written.problem)}", file=sys.stderr)
        print(
            f"See {args.out / 'repro.py'}. The fault may be in keras-conformance.", file=sys.stderr
        )
        return 3
    print(
        f"{shrunk.finding.verdict} at {sizes_text(shrunk.sizes)}:", printable(shrunk.finding.detail)
    )
    print(issue.where_it_passes(written.passes))
    print("A clean process shows the same fault. Wrote:")
    print(*(f"  {args.out / name}" for name in repro_files.FILES), sep="\n")
    return 0


@contextlib.contextmanager
def _installed_keras(args: argparse.Namespace, setup: Setup) -> Iterator[Setup | None]:
    """Workers for the installed release, when another Keras is under test."""
    if setup.pool.keras.folder is None or not (version := environment.installed_version()):
        yield None
    else:
        with options.workers(args, keras=version) as installed:
            yield installed


def _after(needs: tuple[CellName, ...], target: CellName, setup: Setup) -> Setup:
    def adapt(task: Observe) -> Observe:
        task = setup.adapt(task)
        return replace(task, after=needs) if (task.case, str(task.runner)) == target else task

    return replace(setup, adapt=adapt) if needs else setup


def _from_check(args: argparse.Namespace, store: Store, results: Sequence[Result]) -> list[str]:
    """The cases to try, from the one that holds least of the user's model to the whole of it.

    These are the blamed layer with seeded data, that layer with its real weights, and the model.
    """
    folder = store.folder / FOLDER
    if (folder / ARTIFACT).exists():
        raise UsageError("This run checked a given artifact, which a script could not make again.")
    args.cases = [str(each) for each in (folder, folder / PARTS) if each.exists()]
    part = next((r.part for r in results if (r.case, r.runner) == (args.case, args.runner)), None)
    if part is None or not part.startswith(PART):
        return [args.case]
    seeded = f"{part[:-1]},data=seeded]" if part.endswith("]") else f"{part}[data=seeded]"
    return [seeded, part, args.case]


def _failing_cell(cell_run: CellRun, setup: Setup, needs: tuple[CellName, ...]) -> FailingCell:
    result = cell_run.result
    if not result.failed:
        why = f": {result.findings[0].detail}" if result.findings else ""
        state = "passes" if result.verdict == "pass" else f"is {result.verdict}"
        advice = "If it failed in a run, pass that with --run."
        if needs:
            advice = f"It ran after {', '.join(case for case, _ in needs)}, as it did in the run."
        raise UsageError(
            f"{result.case} {state} on {result.runner} with Keras {setup.pool.keras.version}{why}."
            f" There is nothing to reproduce. {advice}"
        )
    worst = min(result.failures, key=lambda finding: finding.known is not None)
    return FailingCell(
        cell_run, cell_run.like(worst, lambda f: same_fault(f, worst)) or worst, needs=needs
    )


def _suspects(setup: Setup, failing: FailingCell, others: Sequence[Result]) -> list[str]:
    result, cause = failing.cell.result, causes.key(failing.cell.result, failing.finding)
    alike = [r for r in others if any(causes.key(r, finding) == cause for finding in r.failures)]
    return Suspects(KerasSource(setup.pool.keras)).of([result, *alike], failing.finding, others)


def neighbours(setup: Setup, cell_run: CellRun) -> list[Result]:
    """Runs the case under a few cheap runners, so that the report can say which ones pass."""
    backend = cell_run.runner.backend
    near = [Runner(backend, p.name) for p in all_paths().values() if p.is_keras and p.shipped]
    near.append(reference_of(plan.witness(backend)))
    cells = [
        (cell_run.case, r) for r in near if r != cell_run.runner and plan.applies(cell_run.case, r)
    ]
    return [each.result for each in try_cells(setup, cells)]
