"""`report`: runs as a page, as Markdown and as JUnit XML."""

import argparse
from pathlib import Path

from ..records.run_folder import Store
from ..report.run_overview import overview
from ..report.write_site import FILES, publish
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "report",
        summary="write a results page, Markdown and JUnit XML",
        description="Writes index.html, summary.md and junit.xml. They show the last run,"
        " compared with the one before it. Runs with no cell in common, such as two backends, are"
        " shown together.",
        example="report yesterday today --out site",
    )
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="run folders, the oldest first"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for the three files"
    )
    options.add_known(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    publish(overview(list(map(Store.open, args.runs)), options.read_ledger(args)), args.out)
    print(*(args.out / name for name in FILES), sep="\n")
    return 0
