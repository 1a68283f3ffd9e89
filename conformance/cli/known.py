"""`known`: keeping the ledger."""

import argparse
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import packages
from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..execute import plan
from ..execute.single_cells import scratch_store
from ..execute.suite import Setup, Suite
from ..judge.causes import group
from ..judge.stored_runs import judge_again
from ..ledger.entries import Entry
from ..records import output_kinds
from ..records.output_folder import OutputFolder
from ..records.run_folder import Store
from ..records.verdicts import Result
from ..report.terminal import cause_text, console, count, printable
from ..scratch import Scratch
from ..tasks import Select
from ..upkeep import record as record_update
from ..upkeep import verify
from ..upkeep.propose import propose
from . import known_reading, known_renew, known_reports, known_since, options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "known",
        summary="propose, record, renew, verify, date, list, show or report ledger entries",
        description="Keeps the ledger: the TOML files that list each known cause of failure and"
        " the cells that it breaks. A failure that the ledger explains does not fail a run.",
        example="known propose run > conformance.toml",
    )
    actions = parser.add_subparsers(dest="action", required=True)

    proposing = options.add_command(
        actions,
        "propose",
        summary="print entries for a run's new failures",
        description="Prints a draft ledger entry for each cause of a run's new failures. Read and"
        " edit the drafts, then pass the file to --known.",
        example="known propose run > conformance.toml",
    )
    proposing.add_argument(
        "run", nargs="?", type=Path, metavar="RUN", help="a run folder (default: the latest)"
    )
    options.add_known(proposing)
    proposing.set_defaults(handle=handle_propose)

    recording = options.add_command(
        actions,
        "record",
        summary="record what the known cells of some runs do",
        description="Writes down what each known or unjudged cell of the runs did, and which cells"
        " within an entry passed. From then on a cell that does anything else fails a run. The"
        " record of a ledger mine.toml is the folder mine.record beside it. Without a ledger of"
        " your own, in --known or in the run, the built-in record is changed.",
        example="known record run --known conformance.toml",
    )
    recording.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="complete run folders")
    recording.add_argument(
        "--add", action="store_true", help="also keep what the cells did before, as on another CPU"
    )
    options.add_known(recording)
    recording.set_defaults(handle=handle_record)

    verifying = options.add_command(
        actions,
        "verify",
        summary="run each entry's repro, and check its width",
        description="Checks that each ledger entry is true: its example must fail in a standalone"
        " script, and it must not cover many cells that pass. Exits 1 if an example cannot be"
        " reproduced.",
        example="known verify --known conformance.toml",
    )
    known_reading.add_entries(verifying)
    add = verifying.add_argument
    add("--run", type=Path, metavar="RUN", help="judge width by this run, and not by running cells")
    add("--out", type=Path, metavar="DIR", help="keep the scripts and their output here")
    add("--strict", action="store_true", help="fail on an entry that is too wide, or fixed")
    options.add_workers(verifying)
    verifying.set_defaults(handle=handle_verify)

    for module in (known_renew, known_since, known_reading, known_reports):
        module.register(actions)


def handle_propose(args: argparse.Namespace) -> int:
    store = Store.open(args.run or options.latest_run())
    ledger = options.read_ledger(args)
    results = judge_again(store, ledger, failures_only=True)
    causes = group(results, store.cases(), lambda _, f: not (f.known or f.was_known))
    print(propose(causes, store.header.versions, {}, ledger.entries), end="")
    if any(finding.was_known for result in results for finding in result.findings):
        print("Some cells differ from their record. `known record` accepts that.", file=sys.stderr)
    elif "no_known" in store.header.switches and (known := _entries_of(results)):
        print(f"The ledger already explains failures of this run: {known}.", file=sys.stderr)
    elif not causes:
        print(f"{store.folder} has no new failure.", file=sys.stderr)
    return 0


def _entries_of(results: Sequence[Result]) -> str:
    return ", ".join(sorted({f.known for r in results for f in r.failures if f.known}))


def handle_record(args: argparse.Namespace) -> int:
    stores = list(map(Store.open, args.runs))
    args.known = args.known or [Path(file) for store in stores for file in store.header.known]
    ledger = options.read_ledger(args)
    record = ledger.records[0]
    # Only the record kept these red, so recording them is what accepts them.
    judged = [(store, judge_again(store, ledger, failures_only=True)) for store in stores]
    counts = record_update.update(record, stores, ledger, add=args.add)
    for store, results in judged:
        for cause in group(results, store.cases(), lambda _, finding: bool(finding.was_known)):
            console().print(cause_text(cause, "ACCEPTED", ["--run", str(store.folder)]))
        first = Counter(r.known for r in results if r.known and r.loose == "unrecorded")
        for name, number in first.items():
            print(f"ACCEPTED  {count(number, 'cell')} of [{name}], which no record held before")
    print(
        f"Recorded {count(counts['known'], 'known cell')}, {counts['unjudged']} that cannot be"
        f" judged, and {counts['pass']} that pass within an entry, in {record.folder}"
    )
    if counts["new"]:
        print(f"Left out {count(counts['new'], 'new failure')}. `known propose` drafts entries.")
    if counts["flaky"]:
        print(f"Left out {count(counts['flaky'], 'flaky cell')}.")
    return 0


def handle_verify(args: argparse.Namespace) -> int:
    entries = known_reading.chosen(args)
    store = Store.open(args.run) if args.run else None
    kind = output_kinds.scripts(entry.id for entry in entries)
    output = OutputFolder(args.out, kind) if args.out else None
    with options.workers(args) as setup, Scratch() as scratch:
        versions = packages.versions(setup.pool.keras)
        obstacles = {entry.id: verify.obstacle(entry, versions) for entry in entries}
        able = [entry for entry in entries if not obstacles[entry.id]]
        if not able:
            raise UsageError(
                f"No entry can be verified here. {entries[0].id}: {obstacles[entries[0].id]}."
            )
        print(f"Reproducing {len(able)} of {len(entries)} entries", file=sys.stderr)
        with (output or OutputFolder(scratch.path, kind)).replacing() as folder:
            problems = verify.reproduce(setup, able, folder)
        obstacles |= {e: why for e, why in problems.items() if why == verify.OTHER_CPUS}
        able = [entry for entry in able if not obstacles[entry.id]]
        # On the installed releases, an entry whose example passes is simply false.
        fixed = {
            entry.id: "its example passes"
            for entry in able
            if problems[entry.id] == verify.PASSES
            and entry.always_shows
            and (args.keras or args.packages)
        }
        sound = [entry for entry in able if not problems[entry.id]]
        results, cases = (store.read_results(), store.cases()) if store else _claimed(setup, sound)
    widths = {entry.id: verify.too_wide(entry, results, cases) for entry in sound}
    notes: dict[str, Mapping[str, str | None]]
    notes = {"not run": obstacles, "FIXED": fixed, "FAILED": problems, "WIDE": widths}
    for entry in entries:
        state, note = next(
            ((s, n[entry.id]) for s, n in notes.items() if n.get(entry.id)), ("ok", "")
        )
        print(printable(f"{state:<8} {entry.id}{': ' * bool(note)}{note}"))
    failed, wide = len(able) - len(sound) - len(fixed), sum(map(bool, widths.values()))
    print(
        f"{len(sound)} verified, of which {wide} wider than their cause;"
        f" {failed} failed; {f'{len(fixed)} fixed; ' * bool(fixed)}"
        f"{len(entries) - len(able)} not run"
    )
    return int(bool(failed or (args.strict and (wide or fixed))))


def _claimed(setup: Setup, entries: Sequence[Entry]) -> tuple[list[Result], Mapping[str, CaseInfo]]:
    cases = setup.pool.ask("numpy", Select(setup.sources))
    runners = [runner for runner in plan.choose_runners([], []) if not plan.missing_modules(runner)]
    cells = verify.claimed_cells(entries, cases, runners)
    print(f"Running the {len(cells)} cells in which they claim a silent failure", file=sys.stderr)
    with scratch_store(setup) as store:
        return Suite(setup, store).run(cells), {case.id: case for case, _ in cells}
