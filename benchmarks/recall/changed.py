"""How often and how soon `run --changed` is right. docs/changes.md has the method and figures.

python benchmarks/recall/changed.py LIST... [--backend B] [--every N]

A list is harmless, planted_open, planted_held_back or planted_second. `--backend` keeps the edits
that are listed for that backend, and `--every` keeps each Nth of those.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path

from gate_run import GateRun, judge, summary  # type: ignore[import-not-found]
from measure import HERE, plant  # type: ignore[import-not-found]

from conformance.environment import PINNED_KERAS


def attempt(fault: dict[str, str], folder: Path) -> GateRun:
    plant(fault, folder)
    return judge(
        folder, PINNED_KERAS, fault["backend"], folder / "run", "--exit-first", "--minutes=3"
    )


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
    print(summary(trials))
