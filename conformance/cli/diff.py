"""`diff`: what changed between two runs."""

import argparse
from pathlib import Path

from ..judge.diff import compare_runs
from ..records.run_folder import Store
from ..report.comparison import describe
from ..report.diff_terminal import print_changes
from ..report.terminal import console
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "diff",
        summary="compare two runs",
        description="Prints what changed between two complete runs of the same seed: regressions,"
        " fixes, and cells that were added or lost. Exits 1 if there is a regression.",
        example="diff yesterday today",
    )
    parser.add_argument("old", type=Path, metavar="OLD_RUN", help="the folder of the earlier run")
    parser.add_argument("new", type=Path, metavar="NEW_RUN", help="the folder of the later run")
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    old, new = Store.open(args.old), Store.open(args.new)
    diff = compare_runs(old, new)
    print_changes(console(), describe(diff), new.folder)
    return int(bool(diff.regressions))
