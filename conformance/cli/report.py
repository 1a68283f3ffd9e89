"""`report`: runs as a page, as Markdown and as JUnit XML."""

import argparse
import functools
from dataclasses import replace
from pathlib import Path

from ..judge.stored_runs import judge_again
from ..ledger.entries import Ledger
from ..records.run_folder import Store
from ..records.verdicts import Result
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
        " shown together. With --known, the runs are judged again with that ledger.",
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
    ledger = options.read_ledger(args)
    read = functools.partial(_judged_with, ledger) if args.known else Store.read_results
    publish(overview(list(map(Store.open, args.runs)), ledger, read), args.out)
    print(*(args.out / name for name in FILES), sep="\n")
    return 0


def _judged_with(ledger: Ledger, store: Store) -> list[Result]:
    if not store.header.model:
        return judge_again(store, ledger, failures_only=True)
    # As in `check`, only the user's own entries accept a failure. Its blame cannot be redone.
    own = Ledger([entry for entry in ledger.entries if entry.id in ledger.own], ledger.refusals)
    accepted = {(r.case, r.runner): r for r in judge_again(store, own) if r.known}
    return [
        replace(r, known=again.known, findings=again.findings)
        if r.is_new and (again := accepted.get((r.case, r.runner)))
        else r
        for r in store.read_results()
    ]
