"""`night`: all that the nightly workflow does, so that it can be rehearsed on one machine."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import environment
from ..errors import UsageError
from ..execute import plan
from ..explain.trials import Trials
from ..judge.causes import Cause
from ..judge.diff import Runs
from ..judge.merge import merge
from ..ledger.entries import Ledger
from ..paths import path_named, reference_of
from ..records.observation import CellName
from ..records.output_folder import OutputFolder
from ..records.output_kinds import NIGHT
from ..records.run_folder import Store
from ..report import night, night_shards
from ..report.diff_terminal import print_changes
from ..report.junit import junit
from ..report.markdown_escape import text
from ..report.night_moved import Moved
from ..report.run_overview import RunOverview, overview_of_night
from ..report.terminal import console, printable
from ..report.trend import Tally
from ..report.webpage import page
from ..report.write_site import publish
from ..upkeep import what_moved
from . import night_commands, options

_NOTHING = "Nothing was judged."


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "night",
        summary="run shards, merge, diff, report and write repros",
        description="Does all that the nightly workflow does: runs the shards, merges them,"
        " compares the result with the night before, and writes the results page and a repro for"
        " each cause that makes the night red. Exits 1 if it is red.",
        example="night 'pooling/*' --backend torch --before monday --out tuesday",
    )
    options.add_selection(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for tonight's results")
    add(
        "--before", type=Path, metavar="DIR", help="compare with this: last night's --out, or a run"
    )
    options.add_runners(parser)
    add(
        "--shards",
        type=options.number(int, 1),
        default=2,
        metavar="N",
        help="how many shards to run for each backend (default: %(default)s)",
    )
    add(
        "--collect",
        type=Path,
        metavar="DIR",
        help="run no shards, and take those that are in this folder",
    )
    night_commands.add_repros(parser)
    add("--require", action="store_true", help="a cell that was chosen and not judged is red")
    options.add_known(parser)
    options.add_clone(parser)
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    backends, ledger = args.backend or environment.installed_backends(), options.read_ledger(args)
    trials = options.trials(args)
    before, history = night.last_night(args.before) if args.before else ([], [])
    output = OutputFolder(args.out, NIGHT, filter(None, (args.before, args.collect)))
    if not args.collect:
        _check_selection(args, backends)
    failure = None
    with output.replacing() as aside:
        shards = args.collect or _run_shards(args, backends, aside / "shards")
        parts, gaps = night_shards.collect(shards, backends)
        try:
            if not parts:
                raise UsageError("No shard left a run folder.")
            tonight = Runs.of([merge(parts, aside / "run", ledger, gaps, require=args.require)])
            found = overview_of_night(tonight, Runs.of(before) if before else None, ledger, history)
            is_empty = night.is_empty(found.results)
            if is_empty and output.replaces_earlier:
                raise UsageError(_NOTHING)
        except UsageError as error:
            if output.replaces_earlier:
                raise UsageError(f"{error} The night in {args.out} is as it was.") from None
            _write_failure(aside, str(error), before, history, ledger)
            failure = error
        else:
            red, causes = night.is_red(found), night.red_causes(found)[: args.repros]
            found = replace(found, moved=_what_moved(trials, found, causes))
            if is_empty:
                _write_failure(aside, _NOTHING, before, history, ledger)
                (aside / "site" / "junit.xml").write_bytes(junit(found))
            else:
                publish(found, aside / "site", f"The night is {'red' if red else 'green'}")
                night.hand_on(aside, [] if night.is_whole(found) else before, found.trend)
    if failure:
        raise failure
    if found.comparison:
        print_changes(console(), found.comparison, args.out / "run")
    else:
        print("There is no night before to compare with, so the ledger decides.")
    for (case, runner), moved in found.moved.items():
        print(printable(f"MOVED  {runner}  {case}"), printable(f"     {moved.sentences}"), sep="\n")
    night_commands.write_repros(
        args, [Store.open(args.out / "run")] * len(causes), causes, found.moved
    )
    for alarm in night.alarms(found):
        print(*alarm.lines(), sep="\n")
    for gap in [*found.missing, *[_NOTHING] * is_empty]:
        print(printable(f"INCOMPLETE  {gap}"))
    shown = args.out / "site" / ("summary.md" if is_empty else "index.html")
    print(f"The night is {'red' if red else 'green'}. See {shown}")
    return int(red)


def _what_moved(
    trials: Trials, tonight: RunOverview, causes: Sequence[Cause]
) -> dict[CellName, Moved]:
    """A cause that is no regression since the night before is set against the baseline."""
    regressed = {(result.case, result.runner) for result in tonight.regressed}
    failures = {}
    for result, finding in (cause.example for cause in causes):
        cell, then = (result.case, result.runner), what_moved.in_record(trials.ledger, result)
        if tonight.comparison and cell in regressed:
            then = what_moved.in_run(tonight.comparison.diff.old, result)
        if then:
            failures[cell] = (result, finding), tonight.runs.owners[cell].header, then
    return what_moved.find(trials, failures)


def _check_selection(args: argparse.Namespace, backends: Sequence[str]) -> None:
    """A mistake that every shard would meet is told once, before the first of them starts."""
    plan.choose_runners(backends, args.path)
    with options.workers(args) as setup:
        args.keras, args.packages = setup.pool.keras.given, setup.pool.keras.overlay.given
        if args.patterns or args.layer or args.cases or args.with_cases:
            options.select(setup, args)


def _write_failure(
    folder: Path, reason: str, before: Sequence[Store], history: Sequence[Tally], ledger: Ledger
) -> None:
    """A night without results still has a summary, and shows and hands on the night before."""
    (folder / "site").mkdir()
    summary = f"# The night is red\n\n{text(reason)}\n"
    (folder / "site" / "summary.md").write_text(summary, encoding="utf-8")
    if before:
        earlier = overview_of_night(Runs.of(before[:1]), None, ledger)
        shown = page(earlier, "The night is red", failure=reason)
        (folder / "site" / "index.html").write_text(shown, encoding="utf-8")
    night.hand_on(folder, before, history)


def _run_shards(args: argparse.Namespace, backends: Sequence[str], folder: Path) -> Path:
    chosen = [*args.patterns, f"--tier={args.tier}", *(f"--layer={name}" for name in args.layer)]
    chosen += [f"--keras={args.keras}"] if args.keras else []
    chosen += [f"--package={given}" for given in args.packages]
    chosen += ["--require"] * args.require
    for backend in backends:
        paths = [p for p in args.path if path_named(p.partition("[")[0]).cost(backend)]
        for index in range(1, args.shards + 1):
            shard = [f"--backend={backend}", f"--shard={index}/{args.shards}"]
            shard += [
                f"--path={path}" for path in paths or [reference_of(backend).path] * bool(args.path)
            ]
            night_commands.command(
                args, "run", *chosen, *shard, f"--out={folder / f'{backend}-{index}'}"
            )
    return folder
