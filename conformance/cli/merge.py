"""`merge`: several shards or backends as one run."""

import argparse
from pathlib import Path

from ..errors import UsageError
from ..judge.merge import merge
from ..judge.stored_runs import fixed_entries
from ..records.run_folder import Store
from ..report import terminal
from ..report.alarms import UNPROVEN, Alarm
from ..report.closing_notes import closing_notes
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "merge",
        summary="join shards and backends, and judge them again",
        description="Joins the shards of a run, or runs on different backends, into one run"
        " folder, and judges every cell again with all the backends' outputs. Exits 1 for a new"
        " failure, and 2 if a shard is missing or the runs do not belong together.",
        example="merge shard-1 shard-2 shard-3 --out whole",
    )
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="the run folders to join")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for the merged run"
    )
    parser.add_argument(
        "--require", action="store_true", help="fail for a cell that was chosen and not judged"
    )
    options.add_known(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    ledger = options.read_ledger(args)
    store = merge(list(map(Store.open, args.runs)), args.out, ledger, require=args.require)
    ledger, results = ledger.for_versions(store.header.versions), store.read_results()
    fixed, flags = fixed_entries(ledger, results), ["--run", str(args.out)]
    cases, entries = store.cases(), ledger.entries
    notes = closing_notes(results, cases, entries, store.header)
    terminal.print_summary(terminal.console(), results, cases, entries, fixed, flags, notes=notes)
    if store.header.missing:
        raise UsageError(
            f"{args.out} is incomplete: {'; '.join(store.header.missing)}. Run what is missing,"
            " with --resume if it was cut short, and merge again."
        )
    if unproven := [result for result in results if args.require and result.unproven]:
        print(*Alarm(UNPROVEN, unproven).lines(), sep="\n")
        return 1
    if not any(result.judged or result.is_new for result in results):
        raise UsageError("Nothing was judged. The lines above say why.")
    return int(any(result.is_new for result in results))
