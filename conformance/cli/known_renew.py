"""`known renew`: takes a ledger and its record to the versions of some whole runs."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from .. import baseline
from ..cases.case_info import CaseInfo
from ..cases.ids import matches
from ..changes.keras_source import KerasSource
from ..errors import UsageError
from ..execute import plan
from ..execute.suite import Setup
from ..explain.trials import Trials
from ..judge.causes import Cause
from ..ledger import files as ledger_files
from ..ledger.entries import Entry
from ..ledger.record import Record
from ..paths import Runner, all_paths
from ..records.authorship import MANIFEST
from ..records.observation import CellName
from ..records.output_folder import OutputFolder
from ..records.output_kinds import REPRO, OutputKind
from ..records.run_folder import Store
from ..report.night_moved import Moved
from ..upkeep import closing, differences, edit, pins, renewal, what_moved
from ..upkeep import record as record_update
from ..upkeep.differences import Judged, Note
from ..upkeep.propose import propose
from . import coverage, night_commands, options

_OUTPUT = OutputKind(
    ("report.md", "drafts.toml"), tuple(f"repros/*/{name}" for name in (*REPRO.writes, MANIFEST))
)


def register(actions: options.Commands) -> None:
    parser = options.add_command(
        actions,
        "renew",
        summary="take the ledger and its record to the versions of some runs",
        description="Sorts each difference between whole runs and the baseline. It closes the"
        " entries that a release has fixed, and writes the ledger, the record, the pinned versions"
        " and the generated page. While anything needs a person it exits 1 and changes none of"
        " them. With --known it renews that ledger and its record alone.",
        example="known renew whole litert",
    )
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="complete runs, all on one Keras")
    help = "accept what the report lists under this name or pattern; may be repeated"
    add("--accept", action="append", default=[], metavar="NAME", help=help)
    help = "the folder for the report, the drafts and their repros (default: %(default)s)"
    add("--out", type=Path, default=options.RUNS / "renewal", metavar="DIR", help=help)
    night_commands.add_repros(parser)
    options.add_known(parser)
    options.add_clone(parser)
    options.add_workers(parser, keras=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    stores = sorted(map(Store.open, args.runs), key=lambda store: store.header.started)
    _fill_in(args, stores)
    trials = options.trials(args)
    ledger, record = trials.ledger, trials.ledger.records[0]
    _check(record, stores)
    output = OutputFolder(args.out, _OUTPUT, args.runs)
    homes = edit.homes(args.known[:1] or ledger_files.BUILT_IN)
    entries = [entry for entry in ledger.entries if entry.id in homes]
    backends = [file.stem for file in sorted(record.folder.glob("*.jsonl"))]
    then = baseline.PINNED if record.is_built_in else _versions_of(record, backends)
    found = renewal.Renewal(then, pins.newest([store.header for store in stores]))
    judged = Judged.of(stores, ledger)

    review = closing.review(entries, judged, trials, then)
    found.entries, found.worth_knowing = review.edited, review.worth_knowing
    changes = [(note, None) for note in differences.changed(judged, ledger)]
    for note, edited in [*changes, *review.doubts]:
        is_accepted = any(matches(pattern, note.name) for pattern in args.accept)
        (found.accepted if is_accepted else found.for_a_person).append(note)
        found.entries += [edited] if edited and is_accepted else []
    causes = differences.without_entry(judged)
    found.for_a_person += map(_drafted, causes)
    cases = _look_at_keras(args, found, entries) if record.is_built_in else None
    expected = _recorded(record, backends) if cases is None else _full_tier(cases, backends)
    for note, matters in differences.lacking(judged, expected, then, found.now):
        (found.for_a_person if matters else found.worth_knowing).append(note)

    explained = causes[: args.repros]
    moved = _what_moved(trials, judged, explained)
    with output.replacing() as aside:
        if not found.for_a_person:
            grids = None if cases is None else {case.grid for case in cases}
            renewal.write(found, stores, ledger, homes, grids)
        (aside / "report.md").write_text(report := renewal.report(found), encoding="utf-8")
        if causes:
            drafts = propose(causes, found.now, moved, ledger.entries)
            (aside / "drafts.toml").write_text(drafts, encoding="utf-8")
    print(report, flush=True)
    runs = [
        judged.owners[result.case, result.runner] for result, _ in (c.example for c in explained)
    ]
    night_commands.write_repros(args, runs, explained, moved)
    if causes:
        print(f"Read {args.out / 'drafts.toml'}, and move its entries into the ledger.")
    if names := sorted({note.name for note in found.for_a_person} - {""}):
        print(f"To accept a change once you have read it, add --accept {names[0]}")
    return int(bool(found.for_a_person))


def _fill_in(args: argparse.Namespace, stores: Sequence[Store]) -> None:
    header = stores[0].header
    args.known = args.known or [Path(file) for store in stores for file in store.header.known]
    args.cases = args.cases or header.case_folders
    args.with_cases = args.with_cases or header.added_folders
    args.seed = header.seed


def _check(record: Record, stores: Sequence[Store]) -> None:
    keras = stores[0].header.versions["keras"]
    for store in stores:
        record_update.check(record, store)
        header = store.header
        if header.versions["keras"] != keras:
            raise UsageError(
                f"{stores[0].folder} ran on Keras {keras}, and {store.folder} on"
                f" {header.versions['keras']}. Give runs of one Keras."
            )
        if Version(keras).is_prerelease or Path(header.keras or "").is_absolute():
            raise UsageError(
                f"{store.folder} ran on a checkout or a nightly build of Keras. A bound names a"
                " release, so give runs of one."
            )
    now = pins.newest([store.header for store in stores])
    if record.is_built_in and Version(now["keras"]) < Version(baseline.PINNED_KERAS):
        raise UsageError(
            f"The runs are of Keras {keras}, and the baseline is of {baseline.PINNED_KERAS}."
            " A renewal goes forwards. `known since` dates entries on older releases."
        )


def _versions_of(record: Record, backends: Sequence[str]) -> dict[str, str]:
    origins = (each.origin for each in map(record.of, backends) if each)
    return {n: Version(v).public for origin in origins for n, v in origin.versions.items()}


def _drafted(cause: Cause) -> Note:
    result, finding = cause.example
    example = result.case, result.runner
    words = f"No entry explains this `{finding.verdict}`, so it has a draft: {finding.detail[:200]}"
    return Note(words, cells=[example, *sorted(cause.cells - {example})])


def _look_at_keras(
    args: argparse.Namespace, found: renewal.Renewal, entries: Sequence[Entry]
) -> list[CaseInfo]:
    """Notes what a new Keras has dropped or added, and returns the cases of the full tier."""
    with options.workers(args, found.now["keras"]) as setup:
        if found.now["keras"] != found.then["keras"]:
            closed = {entry.id for entry in found.entries if entry.fixed_in}
            left = [entry for entry in entries if not entry.fixed_in and entry.id not in closed]
            found.for_a_person += [*_gone_places(setup, left), *_without_cases(setup)]
            found.worth_knowing.append(Note("The maps are of the Keras before. Run `map` again"))
        return options.select(setup, argparse.Namespace(patterns=[], layer=[], tier="full"))


def _gone_places(setup: Setup, entries: Sequence[Entry]) -> Iterator[Note]:
    source = KerasSource(setup.pool.keras)
    for entry in (entry for entry in entries if entry.place):
        file, _, name = (entry.place or "").partition(":")
        if not any(name in (unit.function, unit.scope) for unit in source.units(file)):
            yield Note(f"The place of `{entry.id}` is gone: `{entry.place}`")


def _without_cases(setup: Setup) -> Iterator[Note]:
    for name in coverage.of_the_api(setup).unexplained:
        yield Note(f"`{name}` has no case, and no reason in an `uncovered.toml`")


def _full_tier(cases: Sequence[CaseInfo], backends: Sequence[str]) -> list[CellName]:
    runners = [Runner(b, n) for b in backends for n, path in all_paths().items() if path.cost(b)]
    return [(case.id, str(runner)) for case, runner in plan.cells(cases, runners, "full")]


def _recorded(record: Record, backends: Sequence[str]) -> list[CellName]:
    lines = ((b, line) for b in backends if (each := record.of(b)) for line in each.cases.values())
    return [(line.case, f"{backend}/{path}") for backend, line in lines for path in line.paths]


def _what_moved(trials: Trials, judged: Judged, causes: Sequence[Cause]) -> dict[CellName, Moved]:
    failures = {}
    for result, finding in (cause.example for cause in causes):
        cell = result.case, result.runner
        if then := what_moved.in_record(trials.ledger, result):
            failures[cell] = (result, finding), judged.owners[cell].header, then
    return what_moved.find(trials, failures)
