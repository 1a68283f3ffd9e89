"""Parses the command line."""

import argparse
import importlib.metadata
from collections.abc import Sequence
from typing import Any, NoReturn

from ..errors import UsageError, suggest
from . import options

_MODULES = {"list": "listing", "map": "make_map"}  # Of the commands that are named otherwise.
_BY_USER = {
    "to ship a model": "check export doctor",
    "to maintain Keras": "run repro bisect diff explore",
    "to write a backend": "run known merge report night",
    "to write a library of layers": "run list coverage",
    "to keep this suite": "known map",
}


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


def make_parser(only: str = "") -> tuple[argparse.ArgumentParser, options.Commands]:
    parser = _Parser(
        prog="keras-conformance",
        description="Checks that Keras gives one answer on every backend and through every export.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    version = importlib.metadata.version("keras-conformance")
    parser.add_argument("--version", action="version", version=version)
    commands: Any = parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND", help="one of those below"
    )
    known = list(dict.fromkeys(" ".join(_BY_USER.values()).split()))
    for name in [only] if only in known else known:  # Importing them all takes a while.
        importlib.import_module(f".{_MODULES.get(name, name)}", __package__).register(commands)
    if only in known:
        return parser, commands
    # argparse has only one list of commands, so theirs gives way to ours.
    summaries = {each.dest: each.help for each in commands._choices_actions}
    commands._choices_actions.clear()
    groups = (
        "\n".join([f"{who}:", *(f"  {name:<10}{summaries[name]}" for name in names.split())])
        for who, names in _BY_USER.items()
    )
    last = "`keras-conformance COMMAND --help` describes a command, and gives an example."
    parser.epilog = "\n\n".join([*groups, last])
    return parser, commands


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = make_parser(*arguments[:1])
    args, rest = parser.parse_known_args(arguments or ["--help"])
    # argparse stops taking patterns at the first flag, but tox puts flags before the user's own.
    if rest and (not hasattr(args, "patterns") or any(word.startswith("-") for word in rest)):
        word = next((word for word in rest if word.startswith("-")), rest[0])
        flags = commands.choices[args.command]._option_string_actions
        raise UsageError(f"`{args.command}` does not take '{word}'.{suggest(word, flags)}")
    if rest:
        args.patterns += rest
    return args
