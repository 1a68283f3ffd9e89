"""`run --changed`: a verdict on a change to Keras."""

import argparse
import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from .. import packages
from ..changes import function_map, keras_source
from ..changes.base import base_keras
from ..changes.choice import Choice
from ..changes.comparison import Comparison, check_imports
from ..changes.keras_source import KerasSource
from ..changes.report import ChangeReport, Ending
from ..changes.suspects import Suspects
from ..changes.unmapped import Unmapped
from ..errors import UsageError, storage_errors
from ..execute import devices, plan, shards
from ..execute.pool import Pool
from ..execute.shards import Cell
from ..execute.single_cells import scratch_store
from ..execute.suite import Setup, Suite
from ..paths import Runner, reference_of
from ..records.observation import Observation
from ..records.run_folder import Header, Store
from ..records.verdicts import Result
from ..report import terminal
from ..report.progress import progress
from ..report.terminal import count, printable
from . import options

_SECONDS_TO_FINISH = 3  # For writing the results and ending the workers.


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a verdict on a change to Keras").add_argument
    add(
        "--changed",
        metavar="BASE",
        help="run the cells that the change from BASE to --keras can reach, and fail if one is"
        " worse; BASE is a git ref of that checkout, a release or a folder",
    )
    add(
        "--minutes",
        type=options.number(float, 0.01),
        metavar="N",
        help="stop after this long, and say how much was left out",
    )
    add("--exit-first", action="store_true", help="stop at the first regression")
    add("--summary", type=Path, metavar="FILE", help="append the verdict to this file as Markdown")


def check_flags(args: argparse.Namespace) -> None:
    def given(*names: str) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name in names if getattr(args, name)]

    if args.changed is None:
        for flag in given("minutes", "exit_first", "summary"):
            raise UsageError(f"{flag} needs --changed BASE.")
        return
    for flag in given("resume", "failed", "recorded", "no_known", "strict"):
        raise UsageError(f"{flag} does not go with --changed, which chooses and judges by BASE.")
    if not args.keras:
        raise UsageError("--changed needs --keras DIR, the Keras that has the change.")
    if args.summary:
        _append(args.summary, "")


def run(args: argparse.Namespace, setup: Setup, runners: Sequence[Runner], header: Header) -> int:
    source, backends = (
        KerasSource(setup.pool.keras),
        list(dict.fromkeys(r.backend for r in runners)),
    )
    with (
        base_keras(args.changed, setup.pool.keras) as keras,
        Pool(keras, setup.pool.limits, setup.pool.device) as pool,
    ):
        choice = _choose(args, KerasSource(keras), source, backends)
        planned = [] if choice.reaches_nothing else _plan(args, setup, runners, choice)
        header = replace(header, changed=args.changed, plan=shards.digest(planned))
        planned = shards.share(planned, *args.shard) if args.shard else planned
        cells = _with_references(choice.pick(planned), planned)
        _check_backends(setup.pool, cells)
        ledger = options.read_ledger(args).for_versions(packages.versions(keras))
        base = replace(setup, pool=pool, ledger=ledger)
        with contextlib.closing(
            Store.create(args.out or options.new_run_folder(), header)
        ) as store:
            return _compare(args, setup, base, store, cells, planned, choice)


def _choose(
    args: argparse.Namespace, base: KerasSource, source: KerasSource, backends: Sequence[str]
) -> Choice:
    if not (files := keras_source.differing_files(base, source)):
        raise UsageError(
            f"No Python file of the `keras` package differs between {args.changed} and"
            f" {args.keras}, so there is nothing to judge. Check that BASE is before the change."
        )
    edits = keras_source.edits(base, source)
    api_changed = any(not file.startswith("src/") for file in files)
    functions = sum(bool(edit.unit.function) for edit in edits)
    print(
        f"{count(len(files), 'Python file')} changed: {count(functions, 'function')} and"
        f" {count(len(edits) - functions, 'other statement')}, apart from tests, comments and docs"
    )
    for edit in edits[:10]:
        print(printable(f"  {edit.unit.place}{' (removed)' * edit.removed}"))
    return Choice(edits, source, function_map.built_in(), backends, api_changed=api_changed)


def _plan(
    args: argparse.Namespace, setup: Setup, runners: Sequence[Runner], choice: Choice
) -> list[Cell]:
    check_imports(setup.pool, runners[0].backend)
    cases = options.select(setup, args, runners[0].backend, choice.grids_out_of_reach())
    options.check_names(setup, cases)
    return plan.cells(cases, runners, args.tier, named=bool(args.path))


def _with_references(cells: Sequence[Cell], planned: Sequence[Cell]) -> list[Cell]:
    """A case's reference runs anyway, so it may as well be judged."""
    picked = {(case.id, reference_of(runner.backend)) for case, runner in cells}
    references = [(case, runner) for case, runner in planned if (case.id, runner) in picked]
    return list({(case.id, each): (case, each) for case, each in [*cells, *references]}.values())


def _check_backends(pool: Pool, cells: Sequence[Cell]) -> None:
    backends = list(dict.fromkeys(runner.backend for _, runner in cells))
    for backend in backends:
        pool.warm(backend)
    for backend in backends:
        check_imports(pool, backend)
    devices.check_backends(pool, set(backends))


def _compare(
    args: argparse.Namespace,
    setup: Setup,
    base: Setup,
    store: Store,
    cells: Sequence[Cell],
    planned: Sequence[Cell],
    choice: Choice,
) -> int:
    chosen = f"{count(len({case.id for case, _ in cells}), 'case')}, {count(len(cells), 'cell')}"
    print(printable(f"{chosen}, into {store.folder}"), flush=True)
    wanted = {(case.id, str(runner)) for case, runner in cells}
    unmapped, deadline = Unmapped(choice.unmapped(), cells), _deadline(args.minutes)
    with progress(len(cells)) as tell, scratch_store(base) as base_store:

        def note_run(seen: Observation) -> None:
            tell("ran" if (seen.case, seen.runner) in wanted else "reference")
            unmapped.note(seen)

        def note(result: Result) -> None:
            store.append_result(result)
            if result.is_new:
                tell("new")

        def after_batch() -> bool:
            report.show_first_regression()
            return bool(args.exit_first and outcome.regressions)

        suite = Suite(replace(setup, adapt=unmapped.adapt), store, note, note_run)
        comparison = Comparison(suite, base, base_store, confirms=not args.no_confirm)
        outcome, out = comparison.outcome, terminal.console()
        cases = {case.id: case for case, _ in planned}
        suspects = Suspects(choice.source, {edit.unit.name for edit in choice.edits})
        report = ChangeReport(out, outcome, cases, suspects, ["--run", str(store.folder)])
        finished = comparison.run(cells, after_batch, deadline)
        further = _with_references(unmapped.further(planned), planned)
        further = [(case, each) for case, each in further if (case.id, str(each)) not in wanted]
        wanted |= {(case.id, str(runner)) for case, runner in further}
        if finished:
            comparison.run(further, after_batch, deadline)
    store.unplan(wanted - {(result.case, result.runner) for result in outcome.results})
    store.finish(outcome.results)
    ending = Ending(args.changed, len(wanted), unmapped.unexecuted)
    unproven = [result for result in outcome.results if args.require and result.unproven]
    terminal.print_unproven(out, unproven)
    report.finish(ending)
    if args.summary:
        _append(args.summary, report.markdown(ending))
    if cells and not (outcome.is_red or any(result.judged for result in outcome.results)):
        raise UsageError("Nothing was judged. Allow more --minutes, or see `doctor`.")
    return int(outcome.is_red or bool(unproven))


def _deadline(minutes: float | None) -> float:
    """The time counts from the start of this process."""
    spent = time.time() - psutil.Process().create_time()
    return time.monotonic() - spent + 60 * (minutes or math.inf) - _SECONDS_TO_FINISH


def _append(file: Path, text: str) -> None:
    with storage_errors(file, "Change --summary."), file.open("a", encoding="utf-8") as opened:
        opened.write(text)
