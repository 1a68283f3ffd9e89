"""`run`: the main job."""

import argparse
import datetime
import itertools
import platform
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..cases.manifest import CaseInfo
from ..errors import UsageError
from ..execute import environment, plan
from ..execute.paths import Runner
from ..execute.store import Header, Store, write_header
from ..judge.judging import forget_causes
from ..judge.runs import fixed_entries
from ..judge.verdicts import Result
from ..report import terminal
from ..report.progress import progress
from ..suite import Setup, Suite
from . import options


def register(commands: options.Commands) -> None:
    parser = commands.add_parser("run", help="run cases on backends and exports, and judge them")
    options.add_selection(parser)
    add = parser.add_argument
    add("--backend", action="append", default=[], metavar="B", help="default: all installed")
    add("--path", action="append", default=[], metavar="P", help="default: all")
    add("--out", type=Path, metavar="DIR", help=f"default: a new folder in {options.RUNS}/")
    add("--seed", type=options.number(int, 0), default=0, metavar="N")
    options.add_known(parser)
    add("--no-known", action="store_true", help="treat every failure as new")
    add("--strict", action="store_true", help="fail on a ledger entry that is fixed")
    add("--require", action="store_true", help="stop if a chosen runner is not installed")
    add(
        "--no-confirm", action="store_true", help="do not run new failures again in fresh processes"
    )
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    runners = plan.choose_runners(args.backend, args.path)
    for runner in runners if args.require else []:
        if missing := plan.missing_modules(runner):
            raise UsageError(f"{runner} needs {missing[0]}. `doctor` says how to install it.")
    if args.out:
        Store.check_target(args.out)
    with options.workers(args) as setup:
        setup.pool.warm(runners[0].backend)
        # The numpy backend reads the cases: it imports and builds fastest, and is the witness.
        cells = plan.cells(options.select(setup, args), runners, args.tier)
        if not cells:
            raise UsageError(
                f"The {args.tier} tier gives these paths none of the selected cases."
                " Name a case by its id, or choose a larger --tier."
            )
        store = Store.create(args.out or _new_folder(), _header(args, setup, runners))
        results = _execute(args, setup, store, cells)
    return _conclude(args, setup, store, results)


def _execute(
    args: argparse.Namespace, setup: Setup, store: Store, cells: Sequence[tuple[CaseInfo, Runner]]
) -> list[Result]:
    log = terminal.console(stderr=True)
    cases = terminal.count(len({case.id for case, _ in cells}), "case")
    log.print(f"Keras {setup.pool.keras.version}: {cases}, {len(cells)} cells, into {store.folder}")
    with progress(len(cells)) as advance:

        def note(result: Result) -> None:
            shown = forget_causes(result) if args.no_known else result
            store.append_result(shown)
            advance(shown.is_new)

        suite = Suite(setup, store, note)
        results = suite.run(cells)
    if any(result.is_new for result in results) and not args.no_confirm:
        log.print("Confirming new failures in fresh processes")
        suite.confirm()
    return [suite.results[result.case, result.runner] for result in results]


def _conclude(args: argparse.Namespace, setup: Setup, store: Store, results: list[Result]) -> int:
    fixed = fixed_entries(setup.ledger, results)
    if args.no_known:
        results = list(map(forget_causes, results))
    store.write_results(results)
    write_header(store.folder, replace(store.header, complete=True))
    flags = ["--run", str(store.folder)]
    terminal.print_summary(
        terminal.console(), results, store.cases(), setup.ledger.entries, fixed, flags
    )
    store.close()
    if any(result.is_new for result in results) or (args.strict and fixed):
        return 1
    if not any(result.judged for result in results):
        raise UsageError("Nothing was judged. The lines above say why; `doctor` may help.")
    return 0


def _header(args: argparse.Namespace, setup: Setup, runners: Sequence[Runner]) -> Header:
    return Header(
        seed=args.seed,
        versions=environment.versions(setup.pool.keras),
        platform=f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        tier=args.tier,
        runners=list(map(str, runners)),
        patterns=args.patterns,
        layers=args.layer,
        case_folders=options.own_folders(args.cases),
        keras=setup.pool.keras.given,
    )


def _new_folder() -> Path:
    """Made here, so that two runs that start in one second get a folder each."""
    stamp = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        folder = options.RUNS / (stamp if number == 1 else f"{stamp}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise UsageError(f"Cannot create {folder}: {error.strerror}. Give --out.") from None
        break
    return folder
