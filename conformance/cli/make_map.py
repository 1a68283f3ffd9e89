"""`map`: makes the map from Keras's functions to the cells that execute them."""

import argparse

from ..execute import plan
from ..upkeep.map import remake
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "map",
        summary="measure which cells execute each of Keras's functions",
        description="Runs the built-in cases with a profiler, and replaces the built-in map of each"
        " backend. `run --changed` chooses its cells by that map. Make it again when Keras has"
        " moved its code. With a selection, such as a new grid, it updates those cells alone.",
        example="map --backend torch",
    )
    options.add_selection(parser)
    options.add_runners(parser)
    options.add_workers(parser, cases=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    runners = plan.choose_runners(args.backend, args.path)
    runners = [runner for runner in runners if not plan.missing_modules(runner)]
    whole = not (args.patterns or args.layer or args.path or args.tier == "smoke")
    with options.workers(args) as setup:
        cases = options.select(setup, args)
        planned = plan.cells(cases, runners, args.tier, named=bool(args.path))
        for line in remake(setup, cases, planned, whole=whole):
            print(line)
    return 0
