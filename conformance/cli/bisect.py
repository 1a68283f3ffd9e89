"""`bisect`: the release of Keras, or of another package, that broke a cell or fixed it."""

import argparse
import functools

from packaging.version import InvalidVersion, Version

from .. import packages
from ..errors import UsageError
from ..execute import overlay
from ..execute.single_cells import CellRun, try_cell
from ..explain.trials import Question
from ..releases import Inquiry, Sighting, Stack, T, first_changed
from ..report.terminal import printable
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "bisect",
        summary="find the release that broke or fixed a cell",
        description="Searches the releases of Keras, or of another package, between --good and"
        " --bad for the first in which one cell changed. Each release that it tries is installed"
        " once, into a cache.",
        example="bisect ops/resize --runner torch/eager --good 3.12.0 --bad 3.16.0",
    )
    options.add_cell(parser)
    add = parser.add_argument
    add("--good", required=True, metavar="V", help="a release on which it passes")
    add("--bad", required=True, metavar="V", help="a release on which it fails")
    help = "the package whose releases these are (default: keras)"
    add("--package", default="keras", metavar="NAME", help=help)
    options.add_clone(parser)
    options.add_workers(parser, keras=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    options.runner(args.runner)
    if "=" in args.package:
        raise UsageError("--package takes only a name here. --good and --bad give its releases.")
    package, trials = overlay.package_named(args.package), options.trials(args)
    if trials.clone and package != "keras":
        raise UsageError(f"--clone is for Keras's commits, and not for {package}. Leave it out.")
    good, bad = _version(args.good), _version(args.bad)
    if good == bad:
        raise UsageError(f"--good and --bad are both {good}. Give two releases.")
    releases = _releases(package, [good, bad])
    failing, passing = _try(args, package, bad), _try(args, package, good)
    if not failing.result.failed:
        raise UsageError(
            f"--bad {bad} does not fail: it is `{failing.result.verdict}`, and {good} is"
            f" `{passing.result.verdict}`. Give --bad a release on which the cell fails."
        )
    if _sighting(failing, passing) is not Sighting.PASS:
        raise UsageError(
            f"--good {good} does not pass: it is `{passing.result.verdict}`, and {bad} is"
            f" `{failing.result.verdict}`. Give --good a release on which the cell passes."
        )
    question = Question(failing.case.id, args.runner, functools.partial(_sighting, failing))

    def answer(inquiry: Inquiry[T]) -> T:
        return dict(trials.settle({0: (question, _shown(inquiry, package))}))[0]

    search = answer(first_changed(Stack(), package, good, bad, releases))
    kind = "bad" if bad > good else "fixed"
    print(f"The first {kind} release is {packages.called(package, search.first)}.")
    if unsure := ", ".join(map(str, search.stepped_over)):
        print(f"It may be an earlier one: {unsure} cannot run the cell.")
    if tracker := packages.tracker(package):
        print(f"Its tracker is {tracker}")
    if trials.clone:
        ends = (good, search.first) if bad > good else (search.first, bad)
        commit = answer(trials.clone.first_changed(Stack(), *ends))
        found = commit and f"The first {kind} commit is {commit}: {trials.clone.subject(commit)}"
        print(printable(found or "No single commit of the clone changes it. `git fetch` may help."))
    return 0


def _releases(package: str, ends: list[Version]) -> list[Version]:
    name = "Keras 3" if package == "keras" else package
    known = [each for each in overlay.releases(package) if package != "keras" or each.major >= 3]
    for version in (version for version in ends if version not in known):
        nearest = [str(other) for other in known if other.release[:2] == version.release[:2]]
        raise UsageError(
            f"{name} has no release {version} for this Python."
            f" Try {', '.join(nearest) or known[-1]}."
        )
    return known


def _sighting(failing: CellRun, cell: CellRun) -> Sighting:
    """Another fault may remain at other sizes, as long as those that failed now pass."""
    fault = failing.result.failures[0]
    if cell.like(fault):
        return Sighting.FAULT
    is_good = cell.result.verdict == "pass" or fault.sizes in cell.result.passes
    return Sighting.PASS if is_good else Sighting.NEITHER


def _shown(inquiry: Inquiry[T], package: str) -> Inquiry[T]:
    words = {True: "fails", False: "pass", None: "cannot tell"}
    try:
        stack = next(inquiry)
        while True:
            seen = yield stack
            step = (
                stack.commit[:10] or stack.keras or stack.packages[0].removeprefix(f"{package}==")
            )
            print(f"{step:<10} {words[seen.is_fault]}", flush=True)
            stack = inquiry.send(seen)
    except StopIteration as end:
        found: T = end.value
        return found


def _try(args: argparse.Namespace, package: str, version: Version) -> CellRun:
    stack = Stack().at(package, version)
    with options.workers(args, stack.keras, stack.packages) as setup:
        cell_run = try_cell(setup, args.case, options.runner(args.runner))
    findings = cell_run.result.findings
    detail = printable(findings[0].detail)[:100] if findings else ""
    print(f"{version!s:<10} {cell_run.result.verdict}  {detail}".rstrip(), flush=True)
    return cell_run


def _version(text: str) -> Version:
    try:
        return Version(Version(text).public)
    except InvalidVersion:
        raise UsageError(f"'{text}' is not a version. Write one such as 3.15.0.") from None
