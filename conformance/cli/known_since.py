"""`known since`: the first releases that have each cause."""

import argparse

from .. import environment, packages
from ..errors import UsageError
from ..ledger import files as ledger_files
from ..report.known_causes_page import history
from ..report.terminal import printable
from ..upkeep import edit, since, verify
from . import known_reading, options


def register(actions: options.Commands) -> None:
    parser = options.add_command(
        actions,
        "since",
        summary="find the first releases that have each cause",
        description="Runs each entry's example on older releases of Keras, and of its own project's"
        " package, and writes into the entry the first that have its fault. The entry then applies"
        " from those releases on. Each release that it tries is installed once, into a cache.",
        example="known since --known conformance.toml",
    )
    known_reading.add_entries(parser)
    options.add_clone(parser)
    options.add_workers(parser, keras=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    entries = known_reading.chosen(args)
    versions = packages.versions(environment.find_keras(None))
    able = [entry for entry in entries if not verify.obstacle(entry, versions)]
    if not able:
        obstacle = verify.obstacle(entries[0], versions)
        raise UsageError(f"No entry can be run here. {entries[0].id}: {obstacle}.")
    homes = edit.homes([*args.known, *ledger_files.BUILT_IN])
    for entry in able:
        edit.check_writable(homes[entry.id])
    for dated in since.dated(able, versions, options.trials(args)):
        for file in {homes[entry.id] for entry in dated}:
            edit.write(file, edit.with_entries(file, [e for e in dated if homes[e.id] == file]))
    for entry in dated:
        print(printable(f"{entry.id}: {history(entry)}"))
    print(f"{len(able)} dated; {len(entries) - len(able)} not run")
    return 0
