"""`known report`: reports to file, for the causes that matter most."""

import argparse
from pathlib import Path

from .. import packages
from ..errors import UsageError
from ..execute.single_cells import try_cell
from ..execute.suite import Setup
from ..explain import repro_files
from ..explain.run_again import other_runners
from ..explain.shrink import Shrinker
from ..ledger import priority
from ..ledger.entries import Entry
from ..paths import Runner
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO
from ..report.terminal import printable
from ..upkeep import verify
from . import known_reading, options, repro


def register(actions: options.Commands) -> None:
    parser = options.add_command(
        actions,
        "report",
        summary="write the reports of the first causes by priority",
        description="Does what `repro` does for the example of each of the first entries, in a"
        " folder that is named after the entry. It files nothing. Exits 1 if a report could not"
        " be written.",
        example="known report --first 10 --out reports",
    )
    known_reading.add_entries(parser)
    add = parser.add_argument
    help = "how many of those entries to take (default: %(default)s)"
    add("--first", type=options.number(int, 1), default=10, metavar="N", help=help)
    add("--out", type=Path, required=True, metavar="DIR", help="gets a folder for each entry")
    repro.add_shrink(parser)
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    entries = priority.ranked(known_reading.chosen(args))[: args.first]
    for entry in entries:
        OutputFolder(args.out / entry.id, REPRO)  # Raises for a folder that cannot take the files.
    missed = 0
    with options.workers(args) as setup:
        for entry in entries:
            problem = _write(setup, entry, args.out / entry.id, args.shrink)
            missed += bool(problem)
            said = f"No report for {entry.id}: {problem}" if problem else args.out / entry.id
            print(printable(str(said)), flush=True)
    return int(bool(missed))


def _write(setup: Setup, entry: Entry, folder: Path, seconds: float) -> str | None:
    """Returns why there is no report."""
    if obstacle := verify.obstacle(entry, packages.versions(setup.pool.keras)):
        return obstacle
    try:
        cell = try_cell(setup, entry.example, Runner.parse(entry.runner))
    except UsageError as error:
        return str(error)
    original = verify.failing_cell(entry, cell)
    if isinstance(original, str):
        return original
    shrunk = Shrinker(setup, original, seconds).shrink()
    others = [cell.result, *other_runners(setup, cell)]
    return repro_files.file(setup, shrunk, original, others, folder, entry=entry).problem
