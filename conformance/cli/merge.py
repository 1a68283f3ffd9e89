"""`merge`: several shards or backends as one run."""

import argparse
from pathlib import Path

from ..errors import UsageError
from ..judge.merge import merge
from ..judge.stored_runs import fixed_entries
from ..records.run_folder import Store
from ..report import terminal
from . import options


def register(commands: options.Commands) -> None:
    parser = commands.add_parser("merge", help="join shards and backends, and judge them again")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    options.add_known(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    ledger = options.read_ledger(args)
    store = merge(list(map(Store.open, args.runs)), args.out, ledger)
    ledger, results = ledger.for_versions(store.header.versions), store.read_results()
    fixed, flags = fixed_entries(ledger, results), ["--run", str(args.out)]
    terminal.print_summary(terminal.console(), results, store.cases(), ledger.entries, fixed, flags)
    if store.header.missing:
        raise UsageError(
            f"{args.out} is incomplete: {'; '.join(store.header.missing)}. Run what is missing,"
            " with --resume if it was cut short, and merge again."
        )
    if not any(result.judged or result.is_new for result in results):
        raise UsageError("Nothing was judged. The lines above say why.")
    return int(any(result.is_new for result in results))
