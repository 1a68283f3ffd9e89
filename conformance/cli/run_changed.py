"""`run --changed`: a verdict on a change to Keras."""

import argparse
import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from ..cases.case_info import CaseInfo
from ..cases.ranks import Rank
from ..errors import UsageError, storage_errors
from ..execute import plan, shards
from ..execute.shards import Cell
from ..execute.suite import Setup
from ..gate.change import Change, open_change
from ..gate.gate import Gate, Request
from ..ledger import files as ledger_files
from ..neighbours.script import is_neighbour
from ..paths import Role, Runner
from ..records.run_folder import Header, Store
from ..report import terminal
from ..report.terminal import count, printable
from ..tasks import Select
from . import options

_SECONDS_TO_FINISH = 2  # For writing the results and ending the workers.
_EXIT_CODES = {"green": 0, "red": 1, "incomplete": 4}


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a verdict on a change to Keras").add_argument
    add(
        "--changed",
        metavar="BASE",
        help="judge the change from BASE to --keras, by the cells that it reaches and by edits of"
        " their calls; BASE is a git ref of that checkout, a release or a folder",
    )
    add(
        "--minutes",
        type=options.number(float, 0.01),
        metavar="N",
        help="stop after this long; exits 4 if that leaves something out",
    )
    add("--exit-first", action="store_true", help="stop at the first regression")
    add("--summary", type=Path, metavar="FILE", help="append the verdict to this file as Markdown")


def check_flags(args: argparse.Namespace) -> None:
    def given(*names: str) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name in names if getattr(args, name)]

    if len(set(map(is_neighbour, args.patterns))) > 1:
        raise UsageError("Give either the ids of neighbours, or those of cases and patterns.")
    if args.changed is None:
        for flag in given("minutes", "exit_first", "summary"):
            raise UsageError(f"{flag} needs --changed BASE.")
        return
    for flag in given("resume", "failed", "recorded", "no_known"):
        raise UsageError(f"{flag} does not go with --changed, which chooses and judges by BASE.")
    if not args.keras:
        raise UsageError("--changed needs --keras DIR, the Keras that has the change.")
    if args.summary:
        _append(args.summary, "")


def run(args: argparse.Namespace, setup: Setup, runners: Sequence[Runner], header: Header) -> int:
    backends = list(dict.fromkeys(runner.backend for runner in runners))
    named = list(filter(is_neighbour, args.patterns))
    with open_change(setup, args.changed, backends, options.read_ledger(args)) as change:
        _say_what_changed(change)
        is_idle = change.choice.reaches_nothing and not named
        if not is_idle:
            change.check_imports(backends)
        cases = [] if is_idle or named else _select(args, change, backends[0])
        planned = _plan(args, cases, runners)
        header = replace(header, changed=change.base_name, plan=shards.digest(planned))
        if args.shard:
            planned = shards.share(planned, *args.shard)
            cases = list({case.id: case for case, _ in planned}.values())
        is_narrowed = args.patterns or args.layer or args.cases or (args.shard or (1,))[0] > 1
        request = Request(
            runners=runners,
            cases=cases,
            planned=planned,
            named=named,
            with_examples=not (is_idle or is_narrowed),
            accepted=ledger_files.accepted(args.known),
            deadline=_deadline(args.minutes),
            exit_first=args.exit_first,
            strict=args.strict,
            confirms=not args.no_confirm,
        )
        with contextlib.closing(
            Store.create(args.out or options.new_run_folder(), header)
        ) as store:
            gate = Gate(change, request, store)
            print(
                printable(f"{count(len(gate.schedule.chosen), 'cell')}, into {store.folder}"),
                flush=True,
            )
            verdict = gate.judge()
    unproven = [result for result in verdict.results if args.require and result.unproven]
    terminal.print_unproven(terminal.console(), unproven)
    if args.summary:
        _append(args.summary, verdict.markdown)
    return 1 if unproven else _EXIT_CODES[verdict.colour]


def _say_what_changed(change: Change) -> None:
    edits = change.choice.edits
    functions = sum(bool(edit.unit.function) for edit in edits)
    print(
        f"{count(len(change.files), 'Python file')} changed: {count(functions, 'function')} and"
        f" {count(len(edits) - functions, 'other statement')}, apart from tests, comments and docs"
    )
    for edit in edits[:10]:
        print(printable(f"  {edit.unit.place}{' (removed)' * edit.removed}"))


def _select(args: argparse.Namespace, change: Change, backend: str) -> list[CaseInfo]:
    """Unless a tier is named, every case of a grid that the change reaches."""
    far, setup = change.choice.grids_out_of_reach(), change.tested
    every = argparse.Namespace(**vars(args) | {"tier": args.tier if args.names_tier else "full"})
    cases = options.select(setup, every, backend, far)
    if far and not (args.patterns or args.layer):
        firsts = setup.pool.ask(backend, Select(setup.sources, up_to=Rank.FIRST))
        cases += [case for case in firsts if case.grid in far]
    options.check_names(setup, cases)
    return cases


def _plan(
    args: argparse.Namespace, cases: Sequence[CaseInfo], runners: Sequence[Runner]
) -> list[Cell]:
    """Any case is cheap to call, so only the slower paths keep to the tier's sample."""
    cells = plan.cells(cases, runners, args.tier, named=bool(args.path))
    references = [r for r in runners if r.role is Role.REFERENCE and not args.names_tier]
    cells += [
        (case, r) for r in references for case in cases if plan.applies(case, r) and not case.deep
    ]
    return list({(case.id, runner): (case, runner) for case, runner in cells}.values())


def _deadline(minutes: float | None) -> float:
    """The time counts from the start of this process."""
    spent = time.time() - psutil.Process().create_time()
    return time.monotonic() - spent + 60 * (minutes or math.inf) - _SECONDS_TO_FINISH


def _append(file: Path, text: str) -> None:
    with storage_errors(file, "Change --summary."), file.open("a", encoding="utf-8") as opened:
        opened.write(text)
