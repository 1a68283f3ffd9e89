"""Runs a repro, and says whether it shows the fault that it was written for."""

import math
import re
import runpy
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

from .. import environment
from ..execute.pool import Pool
from ..judge.ledger import mentions
from ..records.error_text import headline, signature
from ..records.verdicts import Finding
from ..worker.attempt import without_local_paths
from .repro_script import Repro

_START_SECONDS = 120


@dataclass(frozen=True)
class Outcome:
    code: int
    output: str


def run_fresh(file: Path, backend: str, pool: Pool) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="conformance-repro-") as folder:
        variables = environment.variables(backend, pool.keras, folder, pool.device)
        process = subprocess.Popen(
            [sys.executable, "-u", "-P", str(file.resolve())],
            cwd=folder,
            env=variables | {"TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        try:
            output, _ = process.communicate(timeout=pool.limits.seconds + _START_SECONDS)
        except subprocess.TimeoutExpired:
            output = "the script did not end in time"
        finally:
            process.kill()
            process.wait()
    return Outcome(process.returncode, clean(output.replace(str(file.resolve()), file.name)))


def clean(output: str) -> str:
    return without_local_paths(re.sub(r"\x1b\[[\d;]*m", "", output))


@dataclass(frozen=True)
class RunScript:
    """For a worker of its own, which has imported Keras and done nothing else."""

    file: str

    def perform(self, bench: object) -> int:
        try:
            runpy.run_path(self.file, run_name="__main__")
        except SystemExit as stop:
            print(stop.code, file=sys.stderr)
            return int(bool(stop.code))
        except Exception:  # noqa: BLE001  (what the interpreter does for any script)
            traceback.print_exc()
            return 1
        return 0


def doubt(repro: Repro, finding: Finding, outcome: Outcome) -> str | None:
    """Why this outcome is not the fault. A typo exits 1 too, so the exit code is not enough."""
    if outcome.code == 0:
        return "the script passes"
    text, wanted = outcome.output, repro.ending
    if finding.verdict == "crash":
        same = bool(re.search(r"the process ended with code (?!1$)", text, re.MULTILINE))
    elif finding.verdict == "timeout":
        same = "Timeout (" in text
    elif finding.stage is not None:
        same = outcome.code == 1 and mentions(signature(finding.error), text)
    else:
        said = re.search(
            rf"^AssertionError: {wanted.marker}(?:: off by (\S+))?$", text, re.MULTILINE
        )
        same = said is not None and (wanted.error is None or _alike(float(said[1]), wanted.error))
    return None if same else f"the script fails in another way: {last_error(text)}"


def _alike(printed: float, observed: float) -> bool:
    both_wild = not math.isfinite(printed) and not math.isfinite(observed)
    return both_wild or math.isclose(printed, observed, rel_tol=0.25)


def last_error(output: str) -> str:
    starts = [found.start() for found in re.finditer(r"^[\w.]+(: |$)", output, re.MULTILINE)]
    return headline(output[starts[-1] :] if starts else output[-200:])
