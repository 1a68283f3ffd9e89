"""Flags that several commands share, and what is made of them."""

import argparse
import contextlib
import datetime
import functools
import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from .. import environment
from ..cases.case_files import CaseSource, case_files, installed_sources
from ..cases.case_info import CaseInfo
from ..cases.ranks import Rank
from ..errors import UsageError
from ..execute import case_cache, devices, plan
from ..execute.pool import Limits, default_jobs
from ..execute.suite import Setup, open_setup
from ..explain.keras_clone import KerasClone
from ..explain.trials import Trials
from ..ledger import files as ledger_files
from ..ledger.entries import Ledger, misspelt_name
from ..paths import Runner, check_runner
from ..records.authorship import is_run
from ..records.provenance import code_digest
from ..tasks import Select
from ..user_model.sources import written_by_check

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
RUNS = Path("conformance-runs")
_SEED = "the seed of the weights and inputs (default: 0)"


def add_command(
    commands: Commands, name: str, *, summary: str, description: str, example: str
) -> argparse.ArgumentParser:
    """`summary` goes in the list of commands. The other two go in the command's own help."""
    return commands.add_parser(
        name,
        help=summary,
        description=textwrap.fill(description, 78),
        epilog=f"example:\n  keras-conformance {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def number(kind: type, least: float) -> Callable[[str], float]:
    def convert(text: str) -> float:
        with contextlib.suppress(ValueError):
            if (value := kind(text)) >= least:
                return value
        noun = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"expected {noun} of at least {least:g}, not '{text}'")

    return convert


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "patterns",
        nargs="*",
        metavar="CASE_PATTERN",
        help="a case's id, or a pattern in which only * is special (default: every case)",
    )
    add_layer_and_tier(parser)


def add_layer_and_tier(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--layer",
        action="append",
        default=[],
        metavar="NAME",
        help="only cases that contain this layer, or ops.NAME, losses.NAME, metrics.NAME and so on",
    )
    parser.add_argument(
        "--tier",
        choices=plan.TIERS,
        default="standard",
        help="how many of the cases and cells to take (default: standard)",
    )


def add_cell(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE_ID", help="the id of a case, as `list` prints it")
    parser.add_argument("--runner", required=True, help="a backend and a path, such as torch/onnx")
    parser.add_argument("--seed", type=number(int, 0), metavar="N", help=_SEED)


def runner(text: str) -> Runner:
    found = Runner.parse(text)
    environment.check_backend(found.backend)
    check_runner(found)
    return found


def add_runners(parser: argparse.ArgumentParser, default_paths: str = "all") -> None:
    parser.add_argument(
        "--backend",
        action="append",
        default=[],
        metavar="B",
        help="a backend to test, such as torch; may be repeated (default: all installed)",
    )
    parser.add_argument(
        "--path",
        action="append",
        default=[],
        metavar="P",
        help="a way to execute the model, such as eager, onnx or 'onnx[opset=17]'; may be repeated"
        f" (default: {default_paths})",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=number(int, 0), default=0, metavar="N", help=_SEED)


def add_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_runners(parser)
    add("--out", type=Path, metavar="DIR", help=f"the run folder (default: a new one in {RUNS}/)")
    add_seed(parser)
    add_known(parser)
    add("--no-known", action="store_true", help="treat every failure as new")
    add("--strict", action="store_true", help="fail on a ledger entry that is fixed")


def add_workers(parser: argparse.ArgumentParser, *, keras: bool = True, cases: bool = True) -> None:
    add = parser.add_argument
    parser.set_defaults(cases=[], with_cases=[], keras=None, packages=[])
    if cases:
        help = "your own case folder, in place of the built-in one"
        add("--cases", action="append", metavar="DIR", help=help)
        help = "your own case folder, beside the built-in one"
        add("--with-cases", action="append", metavar="DIR", help=help)
    if keras:
        add("--keras", metavar="VERSION|DIR", help="test this Keras; also `latest` or `nightly`")
        help = "test this release of a framework, exporter or runtime; may be repeated"
        add("--package", dest="packages", action="append", metavar="NAME==VERSION", help=help)
    add(
        "--device",
        choices=("cpu", "cuda"),
        default="cpu",
        help="where the backends compute (default: cpu)",
    )
    add(
        "--jobs",
        type=number(int, 1),
        default=default_jobs(),
        metavar="N",
        help="workers at a time (default: %(default)s)",
    )
    add(
        "--timeout",
        type=number(float, 0.1),
        default=Limits.seconds,
        metavar="SECONDS",
        help="the time limit for one cell (default: %(default)s)",
    )
    add(
        "--memory",
        type=number(float, 0.1),
        default=Limits.gigabytes,
        metavar="GB",
        help="the memory limit for one worker (default: %(default)s)",
    )


def fit_backends_to_device(args: argparse.Namespace) -> None:
    given = vars(args)
    # These two take their backends from runs that exist.
    if {"backend", "device"} <= given.keys() and not (given.get("resume") or given.get("collect")):
        args.backend = devices.choose_backends(args.device, args.backend) or args.backend


def add_known(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--known",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a ledger of your own, used beside the built-in one",
    )


def read_ledger(args: argparse.Namespace) -> Ledger:
    return ledger_files.load([*getattr(args, "known", []), *ledger_files.BUILT_IN])


def own_folders(given: Sequence[str], flag: str = "--cases") -> list[str]:
    folders = [Path(text).expanduser().resolve() for text in given]
    for text, folder in zip(given, folders, strict=True):
        if not folder.is_dir():
            raise UsageError(
                f"{flag} {text}: there is no such folder. Give the one that holds the case files."
            )
        if not case_files(folder) and not written_by_check(folder):
            raise UsageError(f"{flag} {text}: this folder holds no .py case file.")
    return list(dict.fromkeys(map(str, folders)))


def case_sources(args: argparse.Namespace) -> tuple[CaseSource, ...]:
    own, added = (
        [written_by_check(Path(folder)) or CaseSource(folder) for folder in folders]
        for folders in (own_folders(args.cases), own_folders(args.with_cases, "--with-cases"))
    )
    return tuple(dict.fromkeys([*(own or installed_sources()), *added]))


@contextlib.contextmanager
def workers(
    args: argparse.Namespace, keras: str | None = None, packages: Sequence[str] | None = None
) -> Iterator[Setup]:
    """`keras` and `packages` take the place of those flags."""
    sources = case_sources(args)
    ledger = read_ledger(args)
    limits, seed = Limits(args.jobs, args.timeout, args.memory), getattr(args, "seed", 0) or 0
    keras, packages = keras or args.keras, args.packages if packages is None else packages
    if packages and getattr(args, "changed", None):
        raise UsageError("--changed runs both sides on the installed packages. Drop --package.")
    with open_setup(keras, limits, args.device, sources, ledger, seed, packages) as setup:
        devices.check_backends(setup.pool, _backends(args))
        yield setup


def add_clone(parser: argparse.ArgumentParser) -> None:
    help = "a git clone of Keras, in which to find the commit of a regression"
    parser.add_argument("--clone", type=Path, metavar="DIR", help=help)


def trials(args: argparse.Namespace) -> Trials:
    clone = KerasClone(args.clone) if args.clone else None
    return Trials(functools.partial(workers, args), read_ledger(args), clone)


def _backends(args: argparse.Namespace) -> list[str]:
    if name := getattr(args, "runner", None):
        return [name.partition("/")[0]]
    return getattr(args, "backend", None) or environment.installed_backends()


def select(
    setup: Setup,
    args: argparse.Namespace,
    backend: str = "numpy",
    without: frozenset[str] = frozenset(),
) -> list[CaseInfo]:
    """The grids in `without` are not needed, and may be left out."""
    patterns, layers = tuple(args.patterns), tuple(args.layer)
    task = Select(setup.sources, patterns, layers, plan.reach(args.tier), without=without)
    # A user's cases may depend on files that we cannot see.
    if args.layer and not (args.cases or args.with_cases):
        version = setup.pool.keras.version
        name = f"{version}-{code_digest(setup.sources, setup.pool.keras)}.json"
        task = replace(task, notes=environment.cache_folder() / "layers" / name)
    return case_cache.select(setup, task, backend)


def check_names(setup: Setup, selected: Sequence[CaseInfo]) -> None:
    """Refuses an entry of the user's whose `when` has a name that none of its cases has."""
    own = [entry for entry in setup.ledger.entries if entry.id in setup.ledger.own]
    if misspelt_name(own, selected):  # The name may belong to a grid that was not selected.
        others = setup.pool.ask("numpy", Select(setup.sources, up_to=Rank.MAIN))
        if problem := misspelt_name(own, [*selected, *others]):
            raise UsageError(problem)


def latest_run() -> Path:
    runs = [folder for folder in RUNS.glob("*") if is_run(folder)]
    if not runs:
        raise UsageError(f"There is no run in {RUNS}/. Name a run folder, or start with `run`.")
    return max(runs, key=lambda folder: (folder / "run.json").stat().st_mtime)


def new_run_folder() -> Path:
    """The folder is made at once, so that two runs that start in one second get one each."""
    stamp = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        folder = RUNS / (stamp if number == 1 else f"{stamp}-{number}")
        try:
            folder.mkdir(parents=True)
            if not (ignored := RUNS / ".gitignore").exists():
                ignored.write_text("*\n")
        except FileExistsError:
            continue
        except OSError as error:
            raise UsageError(f"Cannot create {folder}: {error.strerror}. Give --out.") from None
        break
    return folder
