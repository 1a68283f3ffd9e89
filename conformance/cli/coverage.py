"""`coverage`: the layers, arguments, ops and runners that nothing checks."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from .. import environment
from ..cases.case_files import ROUTINE_MODULES
from ..cases.grid import Kind
from ..cases.ranks import Rank
from ..errors import UsageError
from ..execute.suite import Setup
from ..paths import all_paths
from ..records.run_folder import Store
from ..records.verdicts import Result
from ..report.api_coverage import Coverage, measure, read_reasons
from ..tasks import LIST_LAYERS, LIST_OPS, LIST_TRAINING_API, ListOwnLayers, ListUses, Select
from . import coverage_lines, options
from .coverage_exports import Shares


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "coverage",
        summary="list the layers, arguments and ops with no case",
        description="Compares the cases with the public API of the Keras under test, and lists"
        " each layer, op, loss, metric, optimizer and argument that no case uses, with the written"
        " reason if there is one."
        " With --lines it runs cells instead, and says how much of Keras's code they execute.",
        example="coverage --only 'pooling/*'",
    )
    add = parser.add_argument
    add(
        "runs",
        nargs="*",
        metavar="RUN",
        help="count only cases with a judged cell here; with --lines, give case patterns instead",
    )
    add("--only", default="*", metavar="CASE_PATTERN", help="look at these cases, and their layers")
    add("--strict", action="store_true", help="exit 1 for a gap that has no written reason")
    add(
        "--lines",
        action="store_true",
        help="run the cells that --layer, --tier, --backend and --path select, and print the lines,"
        " branches and functions of Keras that they execute",
    )
    options.add_layer_and_tier(parser)
    options.add_runners(parser)
    options.add_workers(parser)
    parser.set_defaults(handle=handle, tier=None)


def handle(args: argparse.Namespace) -> int:
    if not args.lines:
        for flag in (flag for flag in ("layer", "tier", "backend", "path") if getattr(args, flag)):
            raise UsageError(f"--{flag} selects the cells that --lines runs. Add --lines.")
        return _compare_with_api(args)
    if args.strict:
        raise UsageError("--strict is about the written reasons, which --lines does not read.")
    args.patterns = [*args.runs, *[args.only] * (args.only != "*")]
    args.tier = args.tier or "standard"
    return coverage_lines.handle(args)


def of_the_api(setup: Setup) -> Coverage:
    return _measure(setup, "*", None, is_own=False)[0]


def _measure(
    setup: Setup, only: str, ran: set[str] | None, is_own: bool
) -> tuple[Coverage, Shares]:
    """With `ran`, only those cases count.

    A user's own cases answer for their own layers, or else for those of Keras that they use.
    """
    reasons = read_reasons(source.folder for source in setup.sources)
    # The full tier only combines what these already use.
    cases = setup.pool.ask("numpy", Select(setup.sources, (only,), (), Rank.VARIANTS))
    # A policy, a scale or a static size passes no argument to a layer.
    plain = {"channels_first", "masked", "mask_consumed", "training"}
    cases = [case for case in cases if plain.issuperset(case.variant)]
    # An op's cases down to `VALUES` pass it every value that its grid has.
    sampled = {
        c.id for c in cases if c.kind is not Kind.OP or c.rank <= Rank.VALUES or c.id in (ran or ())
    }
    ops = setup.pool.ask("numpy", LIST_OPS)
    training = setup.pool.ask("numpy", LIST_TRAINING_API)
    own = setup.pool.ask("numpy", ListOwnLayers(setup.sources)) if is_own else {}
    offered = own or setup.pool.ask("numpy", LIST_LAYERS)
    jobs = setup.pool.limits.jobs
    shares = [tuple(sorted(sampled)[start::jobs]) for start in range(jobs)]
    answers = setup.pool.ask_all("numpy", [ListUses(setup.sources, share) for share in shares])
    uses = {case: names for answer in answers for case, names in answer.items()}
    possible = set().union(*uses.values())
    used = possible if ran is None else set().union(*(uses[case] for case in uses.keys() & ran))
    exports = Shares(cases, uses, offered.keys() & possible, ops.keys() & possible)
    if only != "*" or (is_own and not own):
        offered = {layer: arguments for layer, arguments in offered.items() if layer in used}
    if only != "*" or is_own:
        ops = {name: arguments for name, arguments in ops.items() if name in used}
        training = {name: arguments for name, arguments in training.items() if name in used}
    return measure(offered, ops, training, used, reasons), exports


def _compare_with_api(args: argparse.Namespace) -> int:
    results = [r for run in args.runs for r in Store.open(Path(run)).read_results()]
    judged = [result for result in results if result.judged]
    ran = {result.case for result in judged} if args.runs else None
    with options.workers(args) as setup:
        found, exports = _measure(setup, args.only, ran, bool(args.cases))
    version = setup.pool.keras.version
    print(f"Keras {version}")
    print(f"layers     {found.tally(found.layers)}")
    print(
        f"arguments  {found.tally(found.arguments)} of those that can change an output or a shape"
    )
    print(f"ops        {found.tally(found.ops)}")
    print(f"op args    {found.tally(found.op_arguments)} of those of the ops that have a case")
    for module in ROUTINE_MODULES:
        if names := [name for name in found.training if name.rpartition(".")[0] == module]:
            own = [each for each in found.training_arguments if each.rpartition(".")[0] in names]
            label = module.rpartition(".")[2]
            print(f"{label:<13} {found.tally(names)}, with {found.tally(own)} arguments")
    newer = Version(Version(version).base_version) > Version(environment.PINNED_KERAS)
    for name, reason in found.gaps.items():
        default = f"NEW since Keras {environment.PINNED_KERAS}" if newer else "NO REASON GIVEN"
        print(f"  {name:<50} {reason or default}")
    if args.runs:
        exports.print_judged(results)
    else:
        exports.print_planned()
    _print_runners(args.runs, judged)
    return int(args.strict and bool(found.unexplained))


def _print_runners(runs: Sequence[str], judged: Sequence[Result]) -> None:
    if not runs:
        print("These count cases. Name a run folder to count only judged cells, and the runners.")
        return
    every = [f"{b}/{n}" for b in environment.BACKENDS for n, p in all_paths().items() if p.cost(b)]
    idle = sorted(set(every) - {result.runner for result in judged})
    print(f"runners    {len(every) - len(idle)} of {len(every)}")
    for runner in idle:
        print(f"  {runner:<50} no judged cell")
