"""The commands that `night` and `known renew` start, each in a process of its own."""

import argparse
import re
from collections.abc import Mapping, Sequence

import msgspec

from ..execute import child_command
from ..judge.causes import Cause
from ..paths import Runner
from ..records.observation import CellName
from ..records.run_folder import Store
from ..report.night_moved import Moved
from ..report.terminal import printable
from ..upkeep.what_moved import stack_of
from . import options


def add_repros(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repros",
        type=options.number(int, 0),
        default=20,
        metavar="N",
        help="for at most this many causes, find what moved and write a repro"
        " (default: %(default)s)",
    )


def command(args: argparse.Namespace, *words: object) -> int:
    """Its death cannot end the command that started it."""
    shared = [f"--jobs={args.jobs}", f"--timeout={args.timeout}", f"--memory={args.memory}"]
    shared += [f"--device={args.device}", *(f"--known={file}" for file in args.known)]
    shared += [f"--cases={folder}" for folder in args.cases]
    shared += [f"--with-cases={folder}" for folder in args.with_cases]
    return child_command.run([*map(str, words), *shared])


def write_repros(
    args: argparse.Namespace,
    runs: Sequence[Store],
    causes: Sequence[Cause],
    moved: Mapping[CellName, Moved],
) -> None:
    """Into `repros/` in `--out`. `runs` has the run of each cause."""
    for number, (run, cause) in enumerate(zip(runs, causes, strict=True), start=1):
        result, _ = cause.example
        name = re.sub(r"\W+", "-", f"{number:02} {result.runner} {cause.cases[result.case].grid}")
        stack = stack_of(run.header, Runner.parse(result.runner))
        flags = [f"--run={run.folder}", f"--out={args.out / 'repros' / name}"]
        flags += [f"--keras={stack.keras}", *(f"--package={each}" for each in stack.packages)]
        if found := moved.get((result.case, result.runner)):
            flags.append(f"--moved={msgspec.json.encode(found).decode()}")
        code = command(args, "repro", result.case, f"--runner={result.runner}", *flags)
        print(printable(f"{'NO REPRO' if code else 'repro'}  {result.runner}  {result.case}"))
