"""How often and how soon `run --changed` is right. docs/changes.md has the method and figures.

python benchmarks/recall/changed.py LIST... [--backend B] [--every N]

A list is harmless, planted_open, planted_held_back or planted_second. `--backend` keeps the edits
that are listed for that backend, and `--every` keeps each Nth of those.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, plant  # type: ignore[import-not-found]

from conformance.changes import keras_source
from conformance.changes.keras_source import KerasSource
from conformance.changes.suspects import Suspects
from conformance.environment import PINNED_KERAS, find_keras
from conformance.judge.causes import group
from conformance.records.run_folder import Store


@dataclass(frozen=True)
class Trial:
    red: bool
    seconds: float  # Until the first regression was shown, or else until the end.
    named: bool  # An edited function is among the three that were shown.
    named_blind: bool  # And it would be, if the edit were not known.
    last_line: str


def attempt(fault: dict[str, str], folder: Path) -> Trial:
    plant(fault, folder)
    command = [sys.executable, "-P", "-m", "conformance", "run", f"--backend={fault['backend']}"]
    command += [f"--keras={folder}", f"--changed={PINNED_KERAS}", f"--out={folder / 'run'}"]
    started, shown, lines = time.monotonic(), None, []
    with subprocess.Popen(
        [*command, "--exit-first"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or []:
            lines.append(line.strip())
            if line.startswith("REGRESSION"):
                shown = shown or time.monotonic()
    seconds = (shown or time.monotonic()) - started
    if process.returncode > 1:
        sys.exit("\n".join([f"{fault['id']} ended with {process.returncode}:", *lines[-20:]]))
    source, store = KerasSource(find_keras(str(folder))), Store.open(folder / "run")
    edited = {edit.unit.place for edit in keras_source.edits(KerasSource(find_keras(None)), source)}
    named = [line.removeprefix("look at").strip() for line in lines if line.startswith("look at")]
    results = store.read_results()
    first = group(results, store.cases(), lambda _, finding: not finding.known)[:1]
    blind = [place for cause in first for place in Suspects(source).of_cause(cause, results)]
    is_named, is_named_blind = (not edited.isdisjoint(places) for places in (named[:3], blind))
    return Trial(bool(process.returncode), round(seconds, 1), is_named, is_named_blind, lines[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("lists", nargs="+")
    parser.add_argument("--backend")
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    listed = (tomllib.loads((HERE / f"{name}.toml").read_text()) for name in arguments.lists)
    faults = [
        f for each in listed for f in each["fault"] if arguments.backend in (None, f["backend"])
    ]
    trials = []
    for fault in faults[:: arguments.every]:
        with tempfile.TemporaryDirectory() as copy:
            trials.append(trial := attempt(fault, Path(copy)))
        print(fault["id"], fault["backend"], trial, flush=True)
    red = [trial for trial in trials if trial.red]
    print(f"{len(red)} of {len(trials)} red")
    if red:
        print(
            f"Median time to red: {statistics.median(trial.seconds for trial in red):.0f} s."
            f" Named among the first three: {sum(trial.named for trial in red)},"
            f" and without knowing the edit {sum(trial.named_blind for trial in red)}"
        )
