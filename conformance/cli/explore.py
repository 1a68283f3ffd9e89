"""`explore`: looks for faults in models and calls that nobody wrote a case for."""

import argparse
import random
import shlex
import sys
import time
from pathlib import Path

from ..cases.ranks import Rank
from ..errors import UsageError
from ..execute import case_cache, plan
from ..explore.neighbours import Found, NeighbourSearch
from ..explore.search import BATCH, Discovery, Search
from ..explore.write_case_file import FAMILY
from ..neighbours.describe import call_rows, labelled
from ..paths import Cost, Role, Runner, reference_of
from ..records.output_folder import OutputFolder
from ..records.output_kinds import EXPLORED
from ..report.terminal import console, count, printable, sizes_text
from ..scratch import Scratch
from ..tasks import Select
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "explore",
        summary="look for faults beside the cases",
        description="Generates models of several layers, and edits the calls that the cases make."
        " Writes a repro for each failure that is not known, and exits 1 if it finds one.",
        example="explore --minutes 10 --backend torch --out explored",
    )
    add = parser.add_argument
    add(
        "--minutes",
        type=options.number(float, 0),
        metavar="N",
        help="stop after this long (default: 5, or no limit with --models)",
    )
    add(
        "--models",
        type=options.number(int, 1),
        metavar="N",
        help="run this many models, and no edited calls",
    )
    add(
        "--seed",
        type=options.number(int, 0),
        metavar="N",
        help="decides which models are generated (default: a fresh seed)",
    )
    options.add_runners(parser, default_paths="the quick ones")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help=f"a new or empty folder for what is found (default: a new one in {options.RUNS}/)",
    )
    options.add_known(parser)
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    runners = _runners(args)
    if args.out:
        OutputFolder(args.out, EXPLORED)  # Raises for a folder that is not empty.
    args.seed = random.randrange(10**6) if args.seed is None else args.seed
    minutes = args.minutes if args.minutes is not None else float("inf") if args.models else 5
    log, started = console(stderr=True), time.monotonic()
    with options.workers(args) as setup, Scratch() as scratch:
        out = args.out or options.new_run_folder()
        log.print(f"Keras {setup.pool.keras.version}: seed {args.seed}, into {out}")
        search = Search(setup, runners, out, scratch.path)
        backends = [runner.backend for runner in runners if runner.role is Role.REFERENCE]
        cases = case_cache.select(setup, Select(setup.sources, up_to=Rank.PAIRS), "numpy")
        neighbours, on_neighbours = NeighbourSearch(setup, cases, backends, out), 0.0
        while True:
            for discovery in search.batch(min(BATCH, (args.models or 10**9) - search.models)):
                _show(discovery)
            # Each gets half of the time. `--models` asks for models alone.
            while backends and not args.models and 2 * on_neighbours < time.monotonic() - started:
                began = time.monotonic()
                for found in neighbours.batch():
                    _show_neighbour(found)
                on_neighbours += time.monotonic() - began
            seconds, new = time.monotonic() - started, search.tally["new"] + neighbours.tally["new"]
            tried = f"{search.models} models, {neighbours.tally.total()} neighbours"
            log.print(f"{tried}, {new} new, {seconds:.0f} s")
            if search.models == args.models or seconds >= 60 * minutes:
                break
    return _conclude(search, neighbours, args.seed)


def _runners(args: argparse.Namespace) -> list[Runner]:
    runners = plan.choose_runners(args.backend, args.path)
    for runner in runners if args.path else []:
        if missing := plan.missing_modules(runner):
            raise UsageError(f"{runner} needs {missing[0]}. `doctor` says how to install it.")
    return [runner for runner in runners if args.path or _is_quick(runner)]


def _is_quick(runner: Runner) -> bool:
    cost = plan.cost(runner)
    quick = cost.seconds <= Cost.EXPORT.seconds and (runner.is_keras or cost.smoke is not None)
    return quick and runner.role is not Role.GRADIENTS and not plan.missing_modules(runner)


def _show(found: Discovery) -> None:
    result, finding = found.result, found.finding
    again = ["keras-conformance", "run", result.case, "--cases", str(found.folder / FAMILY)]
    again += ["--backend", result.backend, "--path", result.runner.partition("/")[2]]
    where = sizes_text(finding.sizes) if finding.sizes else f"stage {finding.stage}"
    rows = {
        "fails at": f"{where}    {finding.detail}",
        "against": finding.against,
        "no repro": found.doubt or "",
        "repro": "" if found.doubt else str(found.folder / "repro.py"),
        "case": shlex.join(again),
    }
    label, layers = "DOUBTFUL" if found.doubt else "NEW", ", ".join(sorted(found.layers))
    print(printable(f"{label}  {finding.verdict}  {result.runner}  {layers}"))
    print(*(printable(f"     {k:<10} {v}") for k, v in rows.items() if v), sep="\n", flush=True)


def _show_neighbour(found: Found) -> None:
    claim = found.claim
    (_, now), (_, expected) = claim.difference.rows
    rows = [
        *call_rows(claim.script),
        ("now", now),
        ("expected", expected),
        ("against", claim.against),
    ]
    rows += [
        ("no repro", found.doubt) if found.doubt else ("repro", str(found.folder / "repro.py"))
    ]
    head = f"  {claim.difference.kind}  {reference_of(claim.backend)}  {claim.script.id}"
    console().print(labelled("DOUBTFUL" if found.doubt else "NEW", head, rows))
    sys.stdout.flush()


def _conclude(search: Search, neighbours: NeighbourSearch, seed: int) -> int:
    doubts = [*(each.doubt for each in search.discoveries), *(e.doubt for e in neighbours.found)]
    sound = [doubt for doubt in doubts if not doubt]
    doubtful = len(doubts) - len(sound)
    cells = ", ".join(f"{number} {what}" for what, number in search.tally.most_common() if number)
    pairs = sum(bool(first) for first, _ in search.tried)
    print(
        f"\n{count(search.models, 'model')} with {count(pairs, 'pair')} of layers. Cells: {cells}"
    )
    if tried := ", ".join(f"{number} {what}" for what, number in neighbours.tally.most_common()):
        print(f"Neighbours: {tried}")
    print(count(len(sound), "new cause") + f", and {doubtful} with no repro" * bool(doubtful))
    print(f"The same models again: --seed {seed} --models {search.models}")
    if not any(search.tally[what] for what in ("pass", "known", "new")):
        raise UsageError("Nothing was judged. `doctor` may help.")
    return 1 if sound else 3 if doubtful else 0
