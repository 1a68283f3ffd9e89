"""`known since`: the first Keras release that has each cause."""

import argparse
import sys

from packaging.version import Version

from .. import environment, packages
from ..errors import UsageError
from ..ledger import files as ledger_files
from ..ledger.entries import Entry
from ..report.known_causes_page import history
from ..report.terminal import count, printable
from ..upkeep import edit, since, verify
from ..upkeep.since import Search, Sighting
from . import known_reading, options

_OLDEST = Version("3.6")  # That this tool supports.


def register(actions: options.Commands) -> None:
    parser = options.add_command(
        actions,
        "since",
        summary="find the first Keras release that has each cause",
        description="Runs each entry's example on older Keras releases, and writes into the"
        " entry the first that has its fault. The entry then applies from that release on. Each"
        " release that it tries is installed once, into a cache.",
        example="known since --known conformance.toml",
    )
    known_reading.add_entries(parser)
    options.add_workers(parser, keras=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    ledger, keras = options.read_ledger(args), environment.find_keras(None)
    entries, versions = known_reading.chosen(args), packages.versions(keras)
    able = [entry for entry in entries if not verify.obstacle(entry, versions)]
    if not able:
        obstacle = verify.obstacle(entries[0], versions)
        raise UsageError(f"No entry can be run here. {entries[0].id}: {obstacle}.")
    minor = [
        version
        for version in environment.releases("keras")
        if version >= _OLDEST and not version.micro
    ]

    def start(entry: Entry) -> Search:
        first = entry.since or Version(keras.version)
        return Search(entry, first, [version for version in minor if version < first])

    def look(release: Version, asking: list[Entry]) -> list[Sighting]:
        print(f"Keras {release}: {count(len(asking), 'example')}", file=sys.stderr, flush=True)
        with options.workers(args, str(release)) as setup:
            return since.sightings(setup, ledger, asking)

    homes = edit.homes([*args.known, *ledger_files.BUILT_IN])
    for search in since.settle(list(map(start, able)), look):
        entry = search.entry.dated(search.first, search.passed_in)
        edit.update(homes[entry.id], entry, ["versions", "passed_in"])
        print(printable(f"{entry.id}: {history(entry)}"), flush=True)
    print(f"{len(able)} dated; {len(entries) - len(able)} not run")
    return 0
