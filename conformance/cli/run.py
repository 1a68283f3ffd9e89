"""`run`: the main job."""

import argparse
import functools
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..cases.case_imports import depending_on
from ..cases.case_info import CaseInfo
from ..cases.ranks import Rank
from ..changes.keras_source import KerasSource
from ..changes.suspects import Suspects
from ..errors import UsageError
from ..execute import devices, plan, shards
from ..execute.shards import Cell
from ..execute.suite import Setup, Suite
from ..judge.judge import forget_causes
from ..judge.stored_runs import fixed_entries
from ..ledger.record_match import belongs
from ..neighbours.script import is_neighbour
from ..paths import Runner
from ..records.observation import Observation
from ..records.output_folder import OutputFolder
from ..records.output_kinds import RUN
from ..records.provenance import code_parts, difference, digest_of, edited_files
from ..records.run_folder import Header, Store, write_header
from ..records.verdicts import Result
from ..report import terminal
from ..report.closing_notes import closing_notes
from ..report.progress import progress
from ..tasks import Resolve, Select
from . import neighbour, options, run_changed

# The flags without a value that a resumed run keeps.
_SWITCHES = ("no_known", "strict", "require", "no_confirm")


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "run",
        summary="run cases on backends and exports, and judge them",
        description="Runs each selected case under each runner, at several sizes, and judges the"
        " outputs. A case is a small Keras model. A runner is one way to execute it on one"
        " backend, such as torch/onnx. A cell is one case under one runner. Exits 1 if a cell"
        " fails in a way that the ledger of known causes does not explain.",
        example="run --layer Conv2D --backend torch --out run",
    )
    options.add_selection(parser)
    options.add_run(parser)
    add = parser.add_argument
    add("--shard", type=_shard, metavar="I/N", help="run the Ith of N equal shares")
    add("--resume", action="store_true", help="finish the run in --out, or else the latest")
    add("--failed", type=Path, metavar="RUN", help="run only the cells that failed in this run")
    add("--recorded", action="store_true", help="run only the cells that belong in the record")
    add(
        "--require",
        action="store_true",
        help="fail unless each chosen cell is judged, or is recorded as one that cannot be",
    )
    add("--no-confirm", action="store_true", help="do not run new failures again, each alone")
    options.add_workers(parser)
    run_changed.add_flags(parser)
    # To tell a flag that was left out, and may be taken from an earlier run.
    parser.set_defaults(handle=handle, seed=None, tier=None, device=None)


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError(
            f"expected I/N with I from 1 to N, as in 2/3, not '{text}'"
        )
    return int(parts[1]), int(parts[2])


def handle(args: argparse.Namespace) -> int:
    run_changed.check_flags(args)
    earlier, args.names_tier = _earlier_run(args), args.tier is not None
    _fill_in(args, earlier.header if earlier else Header(0, {}, "", ""))
    runners = plan.choose_runners(args.backend, args.path)
    for runner in runners if args.require else []:
        if (missing := plan.missing_modules(runner)) and (args.path or not plan.is_apart(runner)):
            raise UsageError(f"{runner} needs {missing[0]}. `doctor` says how to install it.")
    if args.out:
        OutputFolder(args.out, RUN, args.cases)  # Raises for a folder that cannot be used.
    with options.workers(args) as setup:
        header = _header(args, setup, runners)
        devices.check_writers(setup.pool, runners)
        if args.changed is not None:
            return run_changed.run(args, setup, runners, header)
        if any(map(is_neighbour, args.patterns)):
            return neighbour.run(args, setup, runners)
        if earlier and args.resume:
            devices.check_backends(setup.pool, {runner.backend for runner in runners})
            store, cells = earlier, _to_resume(args, setup, runners, earlier, header)
        else:
            setup.pool.warm(runners[0].backend)
            cells = _to_repeat(args, setup, earlier) if earlier else _to_run(args, setup, runners)
            if not cells:
                print(f"Nothing that is selected failed in {args.failed}.")
                return 0
            header = replace(header, plan=shards.digest(cells))
            cells = shards.share(cells, *args.shard) if args.shard else cells
            devices.check_backends(setup.pool, {runner.backend for _, runner in cells})
            store = Store.create(args.out or options.new_run_folder(), header)
        results = _execute(args, setup, store, cells)
    return _conclude(args, setup, store, results)


def _earlier_run(args: argparse.Namespace) -> Store | None:
    if not (args.resume or args.failed):
        return None
    store = Store.open((args.out or options.latest_run()) if args.resume else args.failed)
    if store.header.model:
        raise UsageError(f"{store.folder} is from `check`. Run that command again.")
    if args.resume and store.header.changed:
        raise UsageError(f"{store.folder} is from `run --changed`. Run that command again.")
    if not (args.resume or store.header.complete):
        raise UsageError(
            f"{store.folder} was cut short, so its failures are not all known."
            f" Finish it with `run --resume --out {shlex.quote(str(store.folder))}` first."
        )
    if not args.resume and args.out and args.out.resolve() == args.failed.resolve():
        raise UsageError(f"{args.out} would be replaced by its failures alone. Change --out.")
    return store


def _fill_in(args: argparse.Namespace, earlier: Header) -> None:
    taken: dict[str, object] = {
        "seed": earlier.seed,
        "tier": earlier.tier,
        "device": earlier.device,
    }
    taken |= {"cases": earlier.case_folders, "with_cases": earlier.added_folders}
    if args.resume:  # Under --failed, another Keras is the point of running again.
        taken |= {"patterns": earlier.patterns, "layer": earlier.layers, "keras": earlier.keras}
        taken |= {"shard": earlier.shard, "path": earlier.paths, "packages": earlier.packages}
        taken["known"] = list(map(Path, earlier.known))
        vars(args).update({name: True for name in _SWITCHES if name in earlier.switches})
        taken["backend"] = list(dict.fromkeys(r.partition("/")[0] for r in earlier.runners))
    for name, value in taken.items():
        if getattr(args, name) in (None, []):
            setattr(args, name, value)


def _to_run(args: argparse.Namespace, setup: Setup, runners: Sequence[Runner]) -> list[Cell]:
    # `--layer` builds the cases, which numpy does fastest, and a whole tier needs it as a witness.
    # A few cases may need no witness, so they are read by the backend that is under test.
    reader = runners[0].backend if args.patterns and not args.layer else "numpy"
    setup.pool.warm(reader)
    cases = options.select(setup, args, reader)
    options.check_names(setup, cases)
    cells = plan.cells(cases, runners, args.tier, named=bool(args.path))
    if args.recorded:
        cells = [(case, each) for case, each in cells if belongs(setup.ledger, case, str(each))]
        if not cells:
            raise UsageError("No selected cell is in the ledger or the record. Drop --recorded.")
    if cells:
        return cells
    raise UsageError(
        f"The {args.tier} tier gives these paths none of the selected cases."
        " Name a case by its id, or choose a larger --tier."
    )


def _to_repeat(args: argparse.Namespace, setup: Setup, earlier: Store) -> list[Cell]:
    required = args.require or "require" in earlier.header.switches
    failed = [
        result
        for result in earlier.read_results()
        if (result.failed or result.flaky or (required and result.unproven))
        and (not args.backend or result.backend in args.backend)
        and (not args.path or {result.path, result.runner.partition("/")[2]} & set(args.path))
    ]
    if failed and (args.patterns or args.layer):
        selected = {case.id for case in options.select(setup, args)}
        failed = [result for result in failed if result.case in selected]
    runners = {result.runner: options.runner(result.runner) for result in failed}
    names = list(dict.fromkeys(result.case for result in failed))
    found = setup.pool.ask_all("numpy", [Resolve(setup.sources, name) for name in names])
    for reason in (case for case in found if not isinstance(case, CaseInfo)):
        raise UsageError(f"A case of {earlier.folder} is gone: {reason}")
    cases = dict(zip(names, found, strict=True))
    return [(cases[result.case], runners[result.runner]) for result in failed]


def _to_resume(
    args: argparse.Namespace, setup: Setup, runners: Sequence[Runner], store: Store, now: Header
) -> list[Cell]:
    then, cases = store.header, store.cases()
    # A mended case changes the plan, which the other shards or an earlier run had a part in.
    may_replan = not (then.shard or then.is_rerun)
    edited = edited_files(then, now, setup.sources) if may_replan else set()
    reason = difference(replace(then, code=now.code) if edited else then, now)
    if (sorted(then.runners), then.shard) != (sorted(now.runners), now.shard):
        reason = reason or "the runners or the shard differ"
    if then.missing:
        reason = "it is a merged run, and its shards are what can be resumed"
    if reason or not (cases or then.complete):
        raise UsageError(
            f"Cannot resume {store.folder}: {reason or 'it ended before it had a plan'}."
            " Run it again without --resume."
        )
    if not edited:
        store.restart()
        return [(cases[name], Runner.parse(runner)) for name, runner in store.cells()]
    cells = _to_run(args, setup, runners)
    files = depending_on(edited, setup.sources)
    tasks = [Select(setup.sources, up_to=Rank.ALL, file=str(file)) for file in files]
    grids = {case.grid for found in setup.pool.ask_all("numpy", tasks) for case in found}
    planned = {case.id: case for case, _ in cells}
    stale = [name for name, case in cases.items() if case.grid in grids or name not in planned]
    store.restart()
    store.replan(planned.values(), [(case.id, str(runner)) for case, runner in cells], stale)
    # Only now, so that a run which is killed in between is again found to be of other code.
    store.header = replace(
        store.header, code=now.code, code_parts=now.code_parts, plan=shards.digest(cells)
    )
    write_header(store.folder, store.header)
    return cells


def _execute(
    args: argparse.Namespace, setup: Setup, store: Store, cells: Sequence[Cell]
) -> list[Result]:
    log = terminal.console(stderr=True)
    cases = terminal.count(len({case.id for case, _ in cells}), "case")
    tested = ", ".join([f"Keras {setup.pool.keras.version}", *setup.pool.keras.overlay.given])
    log.print(f"{tested}: {cases}, {len(cells)} cells, into {store.folder}")
    wanted = {(case.id, str(runner)) for case, runner in cells}
    with progress(len(cells)) as count:

        def note(result: Result) -> None:
            shown = forget_causes(result) if args.no_known else result
            store.append_result(shown)
            if shown.is_new:
                count("new")

        def note_run(seen: Observation) -> None:
            count("ran" if (seen.case, seen.runner) in wanted else "reference")

        shortcuts = not os.environ.get("KERAS_CONFORMANCE_NO_SHORTCUTS")
        suite = Suite(replace(setup, shortcuts=shortcuts), store, note, note_run)
        results = suite.run(cells)
    if any(result.is_new for result in results) and not args.no_confirm:
        log.print("Confirming new failures in fresh processes")
        suite.confirm()
    return [suite.results[result.case, result.runner] for result in results]


def _conclude(args: argparse.Namespace, setup: Setup, store: Store, results: list[Result]) -> int:
    fixed = fixed_entries(setup.ledger, results)
    if args.no_known:
        results = list(map(forget_causes, results))
    store.finish(results)
    flags = ["--run", str(store.folder)]
    suspects = functools.partial(Suspects(KerasSource(setup.pool.keras)).of_cause, others=results)
    cases, entries = store.cases(), setup.ledger.entries
    notes = closing_notes(results, cases, entries, store.header)
    terminal.print_summary(
        terminal.console(), results, cases, entries, fixed, flags, suspects, notes
    )
    unproven = [result for result in results if args.require and result.unproven]
    terminal.print_unproven(terminal.console(), unproven)
    terminal.print_how_to_accept(terminal.console(), results, unproven, store.folder)
    store.close()
    if any(result.is_new for result in results) or (args.strict and fixed):
        return 1
    # With more shards than cases some are empty, and `merge` still wants them.
    if results and not unproven and not any(result.judged for result in results):
        raise UsageError("Nothing was judged. The lines above say why; `doctor` may help.")
    return int(bool(unproven))


def _header(args: argparse.Namespace, setup: Setup, runners: Sequence[Runner]) -> Header:
    parts = code_parts(setup.sources, setup.pool.keras)
    return replace(
        setup.header(),
        tier=args.tier,
        runners=list(map(str, runners)),
        patterns=args.patterns,
        layers=args.layer,
        paths=args.path,
        case_folders=options.own_folders(args.cases),
        added_folders=options.own_folders(args.with_cases),
        shard=args.shard,
        is_rerun=bool(args.failed or args.recorded),
        known=[str(file.resolve()) for file in args.known],
        switches=[name for name in _SWITCHES if getattr(args, name)],
        code=digest_of(parts),
        code_parts=parts,
    )
