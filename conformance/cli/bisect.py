"""`bisect`: the Keras release that broke a cell, or fixed it."""

import argparse

from packaging.version import InvalidVersion, Version

from .. import environment
from ..errors import UsageError
from ..execute.single_cells import CellRun, try_cell
from ..paths import Runner
from ..releases import ReleaseSearch
from ..report.terminal import printable
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "bisect",
        summary="find the Keras release that broke or fixed a cell",
        description="Searches the Keras releases between --good and --bad for the first in which"
        " one cell changed. Each release that it tries is installed once, into a cache.",
        example="bisect ops/resize --runner torch/eager --good 3.12.0 --bad 3.16.0",
    )
    options.add_cell(parser)
    parser.add_argument("--good", required=True, metavar="V", help="a release on which it passes")
    parser.add_argument("--bad", required=True, metavar="V", help="a release on which it fails")
    options.add_workers(parser, keras=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    runner = options.runner(args.runner)
    good, bad = _version(args.good), _version(args.bad)
    if good == bad:
        raise UsageError(f"--good and --bad are both {good}. Give two releases.")
    known = [version for version in environment.releases("keras") if version.major >= 3]
    for version in (good, bad):
        if version not in known:
            nearest = [str(other) for other in known if other.release[:2] == version.release[:2]]
            raise UsageError(
                f"Keras 3 has no release {version}. Try {', '.join(nearest) or known[-1]}."
            )
    failing, passing = _try(args, runner, bad), _try(args, runner, good)
    if not failing.result.failed:
        raise UsageError(
            f"--bad {bad} does not fail: it is `{failing.result.verdict}`, and {good} is"
            f" `{passing.result.verdict}`. Give --bad a release on which the cell fails."
        )
    fault = failing.result.failures[0]
    if not _is_good(passing, failing):
        raise UsageError(
            f"--good {good} does not pass: it is `{passing.result.verdict}`, and {bad} is"
            f" `{failing.result.verdict}`. Give --good a release on which the cell passes."
        )

    def is_changed(version: Version) -> bool | None:
        cell_run = _try(args, runner, version)
        is_bad = cell_run.like(fault) is not None
        return is_bad == (bad > good) if is_bad or _is_good(cell_run, failing) else None

    search = ReleaseSearch(
        max(good, bad), [v for v in known if min(good, bad) < v < max(good, bad)]
    )
    while search.untried:
        search.note(version := search.next_release(), is_changed(version))
    stepped_over, found = search.stepped_over, search.first
    print(f"The first {'bad' if bad > good else 'fixed'} release is Keras {found}.")
    if stepped_over:
        print(f"It may be an earlier one: {', '.join(map(str, stepped_over))} cannot run the cell.")
    return 0


def _is_good(cell_run: CellRun, failing: CellRun) -> bool:
    """Another fault may remain at other sizes, as long as those that failed now pass."""
    fault = failing.result.failures[0]
    mended = fault.sizes in cell_run.result.passes and cell_run.like(fault) is None
    return cell_run.result.verdict == "pass" or mended


def _try(args: argparse.Namespace, runner: Runner, version: Version) -> CellRun:
    with options.workers(args, str(version)) as setup:
        cell_run = try_cell(setup, args.case, runner)
    findings = cell_run.result.findings
    detail = printable(findings[0].detail)[:100] if findings else ""
    print(f"{version!s:<9} {cell_run.result.verdict}  {detail}".rstrip(), flush=True)
    return cell_run


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise UsageError(f"'{text}' is not a version. Write one such as 3.15.0.") from None
