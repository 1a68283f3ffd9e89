"""A stranger can learn every command from its --help."""

import argparse
import shlex

import pytest

from conformance.cli.parser import make_parser

PARSER, _ = make_parser()


def commands_under(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield command
                yield from commands_under(command)


@pytest.mark.parametrize("command", [*commands_under(PARSER)], ids=lambda command: command.prog)
def test_a_command_has_a_description_a_valid_example_and_a_text_for_each_flag(command):
    assert command.description.endswith(".")
    example = command.format_help().rpartition("example:")[2].partition(" > ")[0].strip()
    assert example.startswith(command.prog)
    assert PARSER.parse_args(shlex.split(example)[1:]).handle
    flags = [a for a in command._actions if not isinstance(a, argparse._SubParsersAction)]
    assert [flag.dest for flag in flags if not flag.help or flag.help.startswith("default")] == []


def test_the_help_lists_every_command_under_some_user():
    listed = {line.split()[0] for line in PARSER.epilog.splitlines() if line.startswith("  ")}
    assert listed == set(make_parser()[1].choices)
