"""Measures the engine: python benchmarks/speed.py [BACKEND...]. It needs pytest-xdist and py-spy.

docs/speed.md has the method and the figures. Run it on a machine that does nothing else.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from conformance import environment

# A shard is a fair sample of the standard tier. Each of these takes a minute or two.
SHARDS = {"torch": 12, "tensorflow": 24, "jax": 48}
ONE_CELL = ["convolution/conv2d[strides=2,padding=same]", "--path", "onnx"]
COMMAND = [sys.executable, "-m", "conformance", "run", "--no-confirm"]
_OURS = re.compile(r"\((?:\S*/)?(?:conformance|layers|ops|training|runners)/")
_LIBRARY = re.compile(r"site-packages/(?!numpy|scipy|msgspec|psutil|rich|simpleeval)|<frozen imp")


def timed(command: Sequence[object], variables: dict[str, str]) -> float:
    """Each starts with empty compilation caches."""
    with tempfile.TemporaryDirectory() as cache:
        variables = variables | {"KERAS_CONFORMANCE_CACHE": cache}
        started = time.monotonic()
        done = subprocess.run(
            list(map(str, command)), env=variables, capture_output=True, text=True
        )
    if done.returncode not in (0, 1):
        sys.exit(
            f"{command} ended with {done.returncode}:\n{done.stdout[-999:]}{done.stderr[-999:]}"
        )
    return time.monotonic() - started


def sample(backend: str, out: Path, jobs: int = 2) -> list[object]:
    flags = [f"--backend={backend}", f"--shard=1/{SHARDS[backend]}", f"--jobs={jobs}"]
    return [*COMMAND, *flags, "--out", out]


def plain_variables(backend: str, home: Path) -> dict[str, str]:
    """One thread for each worker, as ours have, and none of our caches."""
    given = environment.variables(backend, environment.find_keras(None), str(home))
    return {name: value for name, value in given.items() if "_CACHE" not in name}


def against_pytest(backend: str, folder: Path) -> float:
    """Returns our own time."""
    run, cells = folder / backend, folder / "cells.json"
    ours = timed(sample(backend, run), dict(os.environ))
    lines = map(json.loads, (run / "results.jsonl").read_text().splitlines())
    # pytest is spared the cells that would hang it or end it.
    sound = (r for r in lines if not r["inherited"] and r["verdict"] not in ("timeout", "crash"))
    ran = [(r["case"], r["runner"]) for r in sound]
    cells.write_text(json.dumps(ran))
    baseline = [sys.executable, "-m", "pytest", Path(__file__).with_name("baseline.py"), "-n2"]
    baseline += ["-q", "--tb=no", "-p", "no:cacheprovider", "--disable-warnings"]
    theirs = timed(baseline, plain_variables(backend, folder) | {"BENCHMARK_CELLS": str(cells)})
    print(f"{backend}: {len(ran)} cells, {ours:.0f} s; pytest {theirs:.0f} s: {theirs / ours:.2f}x")
    return ours


def scaling(backend: str, folder: Path, two: float) -> None:
    one = timed(sample(backend, folder / "scaling", jobs=1), dict(os.environ))
    print(f"{backend}: one worker {one:.0f} s, two {two:.0f} s: {one / two:.2f}x")


def own_share(backend: str, folder: Path) -> None:
    """A sample is ours if its innermost frame, NumPy and Python's own aside, is in this project."""
    stacks, owners = folder / "stacks.txt", Counter[bool]()
    spy = ["py-spy", "record", "-s", "-r20", "-fraw", "--full-filenames", "--nonblocking"]
    timed([*spy, "-o", stacks, "--", *sample(backend, folder / "spy")], dict(os.environ))
    for line in stacks.read_text(errors="replace").splitlines():
        frames, _, samples = line.rpartition(" ")
        for frame in reversed(frames.split(";")):
            if (theirs := bool(_LIBRARY.search(frame))) or _OURS.search(frame):
                owners[not theirs] += int(samples)
                break
    print(f"{backend}: our own code has {owners[True] / owners.total():.1%} of the CPU time")


def one_cell(backend: str, folder: Path) -> None:
    """A plain script imports this much to export one model."""
    imports = "import keras, onnxruntime; keras.layers.ReLU()(keras.Input([1]))"
    floor = min(
        timed([sys.executable, "-c", imports], plain_variables(backend, folder)) for _ in "ab"
    )
    command = [*COMMAND, *ONE_CELL, "--backend", backend, "--out", folder / "one"]
    ours = min(timed(command, dict(os.environ)) for _ in "ab")
    print(f"{backend}: one cell {ours:.1f} s, imports alone {floor:.1f} s")


if __name__ == "__main__":
    backends = sys.argv[1:] or list(SHARDS)
    with tempfile.TemporaryDirectory() as scratch:
        seconds = [against_pytest(each, Path(scratch)) for each in backends]
        scaling(backends[0], Path(scratch), seconds[0])
        for measure in (own_share, one_cell):
            measure(backends[0], Path(scratch))
