"""`coverage --lines`: how much of Keras's own code the selected cells execute."""

import argparse
import importlib.util
import sys
import tempfile
from pathlib import Path

from .. import environment
from ..errors import UsageError
from ..execute import devices, plan
from ..execute.measure_lines import run_measured
from ..records.observation import Observation
from ..report import line_coverage
from ..report.progress import progress
from ..report.terminal import count
from . import options


def handle(args: argparse.Namespace) -> int:
    if not environment.is_installed("coverage"):
        install = environment.install_command(["coverage"])
        raise UsageError(f"--lines needs coverage.py. Run: {install}")
    runners = plan.choose_runners(args.backend, args.path)
    with tempfile.TemporaryDirectory(prefix="conformance-lines-") as folder:
        data_file = Path(folder, "lines")
        with options.workers(args) as setup:
            cases = options.select(setup, args)
            if not (cells := plan.cells(cases, runners, args.tier, named=bool(args.path))):
                raise UsageError(
                    f"The {args.tier} tier gives these paths none of the selected cases."
                    " Name a case by its id, or choose a larger --tier."
                )
            backends = sorted({runner.backend for _, runner in cells})
            devices.check_backends(setup.pool, backends)
            wanted = {(case.id, str(runner)) for case, runner in cells}
            with progress(len(cells)) as advance:

                def note(seen: Observation) -> None:
                    advance("ran" if (seen.case, seen.runner) in wanted else "reference")

                results = run_measured(setup, cells, data_file, note)
        keras = setup.pool.keras
        print("Reading Keras's source", file=sys.stderr)
        functions = line_coverage.read_functions(data_file, _source(keras), backends)
    print("Functions that no cell runs:", *line_coverage.never_run(functions), sep="\n")
    print(f"\nKeras {keras.version} on {', '.join(backends)}: {count(len(cells), 'cell')}")
    print(*line_coverage.by_area(functions), sep="\n")
    unmeasured = [r for r in results if r.inherited or r.verdict in ("crash", "timeout")]
    if unmeasured:
        names = ", ".join(sorted({result.runner for result in unmeasured}))
        print(
            f"{count(len(unmeasured), 'cell')} did not run to the end, and added nothing: {names}"
        )
    return 0


def _source(keras: environment.Keras) -> Path:
    if keras.folder:
        return (keras.folder / "keras" / "src").resolve()
    installed = importlib.util.find_spec("keras")
    assert installed and installed.origin
    return Path(installed.origin).resolve().with_name("src")
