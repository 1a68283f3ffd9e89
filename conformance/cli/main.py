"""Parses the command line, and turns how a command ended into the exit code."""

import argparse
import importlib.metadata
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from ..errors import ToolFault, UsageError, suggest
from . import (
    bisect,
    check,
    coverage,
    diff,
    doctor,
    explore,
    known,
    listing,
    merge,
    night,
    options,
    report,
    repro,
    run,
)

_COMMANDS = (
    run,
    check,
    explore,
    repro,
    diff,
    bisect,
    merge,
    report,
    night,
    known,
    listing,
    coverage,
    doctor,
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            raise UsageError(
                f"No {action.dest} is called '{value}'.{suggest(value, action.choices)}"
            )


def make_parser() -> tuple[argparse.ArgumentParser, options.Commands]:
    parser = _Parser(
        prog="keras-conformance",
        description="Checks that Keras gives one answer on every backend and through every export.",
        epilog="`keras-conformance COMMAND --help` describes a command, and gives an example.",
    )
    version = importlib.metadata.version("keras-conformance")
    parser.add_argument("--version", action="version", version=version)
    commands: Any = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in _COMMANDS:
        module.register(commands)
    return parser, commands


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = make_parser()
    args, rest = parser.parse_known_args(arguments or ["--help"])
    # argparse stops taking patterns at the first flag, but tox puts flags before the user's own.
    if rest and (not hasattr(args, "patterns") or any(word.startswith("-") for word in rest)):
        word = next((word for word in rest if word.startswith("-")), rest[0])
        flags = commands.choices[args.command]._option_string_actions
        raise UsageError(f"`{args.command}` does not take '{word}'.{suggest(word, flags)}")
    if rest:
        args.patterns += rest
    return args


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Titles and errors may hold any character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parse(sys.argv[1:] if arguments is None else arguments)
        code: int = args.handle(args)
        sys.stdout.flush()
        return code
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except Exception as error:  # noqa: BLE001  (exit code 1 would read as a fault in Keras)
        if isinstance(error, BrokenPipeError) and _reader_has_left():
            return 141
        detail = str(error) if isinstance(error, ToolFault) else traceback.format_exc()
        print(f"{detail}\nThis is a fault in keras-conformance. Please report it.", file=sys.stderr)
        return 3


def _reader_has_left() -> bool:
    """Whether standard output is a pipe whose reader has ended, as under `| head`."""
    try:
        print(flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return True
    return False
