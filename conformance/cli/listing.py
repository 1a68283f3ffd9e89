"""`list`: the ids that `run` would select."""

import argparse

from ..report.terminal import sizes_text
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "list",
        summary="print the ids of the selected cases",
        description="Prints the id of each case that `run` would select with the same patterns"
        " and flags.",
        example="list 'convolution/*' --tier smoke --sizes",
    )
    options.add_selection(parser)
    parser.add_argument("--sizes", action="store_true", help="also print the sizes of each case")
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    with options.workers(args) as setup:
        cases = options.select(setup, args)
    for case in cases:
        print(case.id + (f"    {'; '.join(map(sizes_text, case.sizes))}" if args.sizes else ""))
    return 0
