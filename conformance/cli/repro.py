"""`repro`: from a failing cell to a script and a report."""

import argparse
import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from .. import environment
from ..errors import UsageError
from ..execute.single_cells import try_cell
from ..execute.suite import Setup
from ..explain import issue, repro_files
from ..explain.run_again import after_cells, failing_cell_of, other_runners, suspects_of
from ..explain.shrink import Shrinker
from ..neighbours.script import is_neighbour
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO
from ..records.run_folder import Store
from ..records.verdicts import Result
from ..report.night_moved import Moved
from ..report.terminal import printable, sizes_text
from ..user_model.blame.subgraph import PART
from ..user_model.check_run import FOLDER
from ..user_model.prepare import ARTIFACT
from ..user_model.sources import PARTS
from . import neighbour, options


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
    add("--run", type=Path, metavar="RUN", help="take the seed, cases and releases from this run")
    # From `night`, which has found that out for all its causes at once.
    add("--moved", type=msgspec.json.Decoder(Moved).decode, help=argparse.SUPPRESS)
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
        args.packages = args.packages or store.header.packages
        if store.header.model:
            candidates = _from_check(args, store, earlier)
    OutputFolder(args.out, REPRO)  # Raises for a folder that cannot take the files.
    if is_neighbour(args.case):
        return neighbour.write_repro(args, runner, store.header.changed if args.run else None)
    target = (args.case.replace(" ", ""), str(runner))
    needs = next((r.needs for r in earlier if (r.case, r.runner) == target), ())
    if needs:
        candidates = [args.case]
    with options.workers(args) as plain, _installed_keras(args, plain) as installed:
        setup = after_cells(needs, target, plain)
        cell_runs = (try_cell(setup, name, runner) for name in candidates)
        cell_run = next((t for t in cell_runs if t.result.failed or t.case.id == args.case), None)
        cell_run = cell_run or try_cell(setup, args.case, runner)
        original = failing_cell_of(cell_run, setup, needs)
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
        others = [cell_run.result, *(others or other_runners(setup, cell_run))]
        release = installed and after_cells(needs, target, installed)
        suspects = suspects_of(setup, original, earlier or others)
        written = repro_files.file(
            setup, shrunk, original, others, args.out, release, suspects, moved=args.moved
        )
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
    """Workers for the installed releases, when others are under test."""
    tested, version = setup.pool.keras, environment.installed_version()
    if not (version and (tested.folder or tested.overlay.folder)):
        yield None
    else:
        with options.workers(args, keras=version, packages=[]) as installed:
            yield installed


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
