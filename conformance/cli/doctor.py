"""`doctor`: what is installed, which runners work, and how to install the rest."""

import argparse
import functools
import platform
from collections import defaultdict
from collections.abc import Sequence

from .. import environment, packages
from ..execute import plan
from ..execute.broken_imports import BrokenImport, try_import
from ..execute.pool import Job, Pool
from ..execute.suite import broken_by
from ..paths import Runner, all_paths, path_named, reference_of
from ..records.error_text import headline
from ..records.observation import Failure, Observation
from ..report.terminal import printable
from ..tasks import TRIVIAL_CASES, Observe
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "doctor",
        summary="say what is installed and which runners work",
        description="Prints the installed versions, tries each runner on two trivial models, and"
        " prints the command that installs whatever is missing.",
        example="doctor --backend torch",
    )
    parser.add_argument(
        "--backend",
        action="append",
        default=[],
        metavar="B",
        help="try only this backend (default: all)",
    )
    options.add_workers(parser)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    for backend in set(args.backend) - set(environment.BACKENDS):
        environment.check_backend(backend)
    runners = [
        Runner(backend, name)
        for backend in args.backend or environment.BACKENDS
        for name, path in all_paths().items()
        if path.cost(backend)
    ]
    missing = {runner: _missing(runner) for runner in runners}
    with options.workers(args) as setup:
        found = packages.versions(setup.pool.keras)
        print(f"Python {platform.python_version()}")
        for package in packages.repositories():
            print(f"{package:<26}{found.get(package, 'not installed')}", flush=True)
        cells = [(r, name) for r in runners if not missing[r] for name in TRIVIAL_CASES]
        jobs = [Job(r.backend, str(r), Observe(name, r, (), 0)) for r, name in cells]
        trivial: dict[Runner, list[Observation]] = defaultdict(list)
        for (runner, name), seen in zip(cells, setup.pool.gather(jobs), strict=True):
            lost = isinstance(seen, Failure)
            trivial[runner].append(Observation(name, str(runner), seen) if lost else seen)
        broken = {r: failure for r, seen in trivial.items() if (failure := broken_by(seen))}
        imports = _broken_imports(list(broken), setup.pool)
    print()
    for runner in runners:
        if missing[runner]:
            state = f"needs {', '.join(missing[runner])}"
        elif runner in imports:
            state = f"BROKEN: {imports[runner].package} cannot be imported"
        elif (failure := broken.get(runner)) and failure.kind == "dropped_api":
            state = f"unavailable: {failure.lacks}"
        elif failure:
            state = (
                f"BROKEN at {failure.stage}: {failure.lacks or printable(headline(failure.text))}"
            )
        else:
            state = "works"
        print(f"{runner!s:<26}{state}")
    for each in dict.fromkeys(imports.values()):
        print(
            f"\n{each.package} is installed, but cannot be imported:\n  {printable(each.reason)}\n"
            "It is damaged, or does not fit the version of another package. Run `pip check` and\n"
            f"`pip install --upgrade {each.package}`, or go back to an earlier release of the"
            " package in the error."
        )
    extras = [
        extra
        if (extra := module.removeprefix("keras_")) in environment.BACKENDS
        else runner.backend
        for runner, modules in missing.items()
        for module in modules
        if not plan.is_apart(runner)
    ]
    if extras:
        print(f"\nTo install the rest: {environment.install_command(extras)}")
    return 0


def _broken_imports(broken: Sequence[Runner], pool: Pool) -> dict[Runner, BrokenImport]:
    """A runner's own error often hides that one of its packages did not load."""
    tried = functools.cache(functools.partial(try_import, pool=pool))
    found = {}
    for runner in broken:
        modules = path_named(runner.path).modules(runner.backend)
        if reference_of(runner.backend) in broken:
            modules = ["keras"]
        if problem := next(filter(None, (tried(name, runner.backend) for name in modules)), None):
            found[runner] = problem
    return found


def _missing(runner: Runner) -> list[str]:
    own = environment.BACKENDS.get(runner.backend)
    absent = [own] if own and not environment.is_installed(own) else []
    return list(dict.fromkeys([*absent, *plan.missing_modules(runner)]))
