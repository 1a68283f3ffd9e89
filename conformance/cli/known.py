"""`known`: keeping the ledger."""

import argparse
import sys
from pathlib import Path

from ..execute.store import Store
from ..judge.causes import group
from ..judge.proposals import propose
from ..judge.runs import judge_again
from . import options


def register(commands: options.Commands) -> None:
    parser = commands.add_parser("known", help="propose or verify ledger entries")
    actions = parser.add_subparsers(dest="action", required=True)
    proposing = actions.add_parser("propose", help="print entries for a run's new failures")
    proposing.add_argument("run", nargs="?", type=Path, metavar="RUN", help="default: the latest")
    options.add_known(proposing)
    proposing.set_defaults(handle=handle_propose)


def handle_propose(args: argparse.Namespace) -> int:
    store = Store.open(args.run or options.latest_run())
    results = judge_again(store, options.read_ledger(args), failures_only=True)
    causes = group(results, store.cases(), lambda result, finding: not finding.known)
    print(propose(causes, store.header.versions), end="")
    if not causes:
        print(f"{store.folder} has no new failure.", file=sys.stderr)
    return 0
