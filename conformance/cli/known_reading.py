"""`known list` and `known show`: reading the ledger."""

import argparse
import sys
from collections.abc import Sequence
from typing import get_args

from .. import environment, packages
from ..cases.case_files import grid_of_layer
from ..errors import UsageError, suggest
from ..ledger import files as ledger_files
from ..ledger import priority
from ..ledger.entries import Entry, Status
from ..paths import all_paths
from ..report.known_causes_page import described, known_causes_page
from ..report.markdown_escape import fenced
from ..report.terminal import printable
from ..scratch import Scratch
from ..upkeep import verify
from . import options


def register(actions: options.Commands) -> None:
    listing = options.add_command(
        actions,
        "list",
        summary="print the known causes as Markdown, by priority",
        description="Prints the built-in ledger, and any ledger given to --known, as a Markdown"
        " page. A repeated filter allows each of its values.",
        example="known list --layer LSTM --backend torch --status bug",
    )
    for flag, metavar, what in (
        ("--layer", "NAME", "in this layer, or in ops.NAME, losses.NAME and so on"),
        ("--backend", "B", "that show on this backend"),
        ("--path", "P", "that show on this path"),
        ("--project", "NAME", "that belong in this project's tracker"),
        ("--status", "STATUS", f"with this status: {', '.join(get_args(Status))}"),
    ):
        listing.add_argument(
            flag, action="append", default=[], metavar=metavar, help=f"only causes {what}"
        )
    options.add_known(listing)
    listing.set_defaults(handle=handle_list)

    showing = options.add_command(
        actions,
        "show",
        summary="print one cause with its script",
        description="Prints a ledger entry. Where its runner is installed, it runs the example,"
        " and prints a standalone script that has shown the fault.",
        example="known show traced-same-padding",
    )
    showing.add_argument("entry", metavar="ID", help="the entry's id, or one that it once had")
    options.add_known(showing)
    options.add_workers(showing)
    showing.set_defaults(handle=handle_show)


def add_entries(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "entries",
        nargs="*",
        metavar="ID",
        help="ids or patterns of entries (default: those of --known, or else all built-in ones)",
    )
    options.add_known(parser)


def chosen(args: argparse.Namespace) -> list[Entry]:
    every = options.read_ledger(args).entries
    if args.entries:
        return _called(args.entries, every)
    entries = ledger_files.load(args.known).entries if args.known else every
    if not entries:
        raise UsageError("The ledger has no [[cause]].")
    return entries


def _called(patterns: Sequence[str], entries: Sequence[Entry]) -> list[Entry]:
    for pattern in patterns:
        if not any(entry.is_called(pattern) for entry in entries):
            raise UsageError(
                f"No entry is called '{pattern}'.{suggest(pattern, (e.id for e in entries))}"
            )
    return [entry for entry in entries if any(map(entry.is_called, patterns))]


def handle_list(args: argparse.Namespace) -> int:
    ledger = options.read_ledger(args)
    legal = {
        "backend": list(environment.BACKENDS),
        "path": list(all_paths()),
        "project": sorted({entry.project for entry in ledger.entries}),
        "status": list(get_args(Status)),
    }
    for flag, values in legal.items():
        for value in (value for value in getattr(args, flag) if value not in values):
            raise UsageError(f"--{flag} {value}: choose from {', '.join(values)}.")
    grids = list(map(_grid, args.layer))

    def is_wanted(entry: Entry) -> bool:
        return (
            (not grids or any(priority.covers_grid(entry, grid) for grid in grids))
            and entry.project in (args.project or [entry.project])
            and entry.status in (args.status or [entry.status])
            and (not (args.backend or args.path) or any(map(shows_on, priority.runners(entry))))
        )

    def shows_on(runner: tuple[str, str]) -> bool:
        backend, path = runner
        return backend in (args.backend or [backend]) and path in (args.path or [path])

    filters = grids or any(getattr(args, flag) for flag in legal)
    print(known_causes_page(ledger, is_wanted if filters else None), end="")
    return 0


def _grid(layer: str) -> str:
    if grid := grid_of_layer(layer):
        return grid
    raise UsageError(f"--layer {layer}: no case file has that name. Give a class, or ops.NAME.")


def handle_show(args: argparse.Namespace) -> int:
    entries = priority.ranked(options.read_ledger(args).entries)
    entry, *others = _called([args.entry], entries)
    if others:
        raise UsageError(f"'{args.entry}' names {1 + len(others)} entries. Give one id.")
    print(
        described(entry, entries.index(entry) + 1),
        f"- Status: {entry.status}\n",
        sep="",
        flush=True,
    )
    with options.workers(args) as setup, Scratch() as scratch:
        if obstacle := verify.obstacle(entry, packages.versions(setup.pool.keras)):
            print(printable(f"There is no script: {obstacle}."), file=sys.stderr)
            return 0
        if problem := verify.reproduce(setup, [entry], scratch.path)[entry.id]:
            print(printable(f"There is no script: {problem}"), file=sys.stderr)
            return 1
        print(fenced((scratch.path / f"{entry.id}.py").read_text(encoding="utf-8"), "python"))
    return 0
