"""Runs a repro, and says whether it shows the fault that it was written for."""

import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from .. import environment
from ..execute.pool import Pool
from ..judge.causes import symptom
from ..ledger.entries import mentions
from ..records.error_text import headline, shareable
from ..records.verdicts import Finding
from ..scratch import Scratch
from .repro_script import Repro

_START_SECONDS = 120


@dataclass(frozen=True)
class ScriptResult:
    code: int
    output: str


def run_fresh(file: Path, backend: str, pool: Pool) -> ScriptResult:
    with Scratch() as scratch:
        folder = str(scratch.path)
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
    return ScriptResult(
        process.returncode, shareable(output.replace(str(file.resolve()), file.name))
    )


@dataclass(frozen=True)
class RunScript:
    """Returns a script's exit code. Give it a worker that has done nothing but import Keras."""

    entry: ClassVar[str] = "conformance.explain.worker.run_script:run"

    file: str


def doubt(repro: Repro, finding: Finding, ended: ScriptResult) -> str | None:
    """Why this ended is not the fault. A typo exits 1 too, so the exit code is not enough."""
    if ended.code == 0:
        return "the script passes"
    text, wanted = ended.output, repro.ending
    if finding.verdict == "crash":
        same = bool(re.search(r"the process ended with code (?!1$)", text, re.MULTILINE))
    elif finding.verdict == "timeout":
        same = "Timeout (" in text
    elif finding.stage is not None:
        same = ended.code == 1 and mentions(symptom(finding).error, text)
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
