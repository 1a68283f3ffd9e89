"""Runs `run --changed` as a user does, and reads what it says."""

import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_COLOURS = {0: "green", 1: "red", 4: "incomplete"}


@dataclass(frozen=True)
class GateRun:
    colour: str
    first: str  # The first line of the first regression, or else of the first change.
    seconds: float  # Until the first report of either kind, or else until the end.
    output: str

    @property
    def outcome(self) -> str:
        is_red = self.first.startswith("REGRESSION")
        return "red" if is_red else "changed" if self.first else self.colour

    def __str__(self) -> str:
        last = self.output.strip().rpartition("\n")[2]
        return f"{self.outcome} after {self.seconds:.0f} s: {self.first or last}"


def judge(tested: Path | str, base: Path | str, backend: str, out: Path, *flags: str) -> GateRun:
    command = [sys.executable, "-P", "-m", "conformance", "run", f"--backend={backend}"]
    command += [f"--keras={tested}", f"--changed={base}", f"--out={out}", *flags]
    started, shown, lines = time.monotonic(), None, []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or []:
            lines.append(line)
            if re.match("REGRESSION|CHANGED", line):
                shown = shown or time.monotonic()
    reports = [
        each for kind in ("REGRESSION", "CHANGED") for each in lines if each.startswith(kind)
    ]
    colour = _COLOURS.get(process.returncode, f"exit code {process.returncode}")
    seconds = (shown or time.monotonic()) - started
    return GateRun(colour, "".join(reports[:1]).strip(), seconds, "".join(lines))


def summary(runs: Sequence[GateRun]) -> str:
    said = f"Of {len(runs)}: {dict(Counter(run.outcome for run in runs))}."
    if times := [run.seconds for run in runs if run.first]:
        said += f" The median time to the first report is {statistics.median(times):.0f} s."
    return said
