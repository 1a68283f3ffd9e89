"""Time and memory of `check` with N rows of an example: python benchmarks/shipping/rows.py N"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil


def classifier() -> Any:
    from keras import Input, Sequential, layers

    windows = [layers.Conv2D(16, 3, 2, activation="relu") for _ in range(2)]
    return Sequential([Input((64, 64, 3)), *windows, layers.Flatten(), layers.Dense(10, "softmax")])


def _own_memory(process: psutil.Process) -> int:
    """The example is mapped from its file, and those pages are the system's to drop."""
    with contextlib.suppress(psutil.Error):
        found = process.memory_info()
        return int(found.rss - found.shared)
    return 0


def measure(rows: int, folder: Path) -> None:
    np.save(folder / "x.npy", np.random.default_rng(0).random((rows, 64, 64, 3), "float32"))
    command = [sys.executable, "-m", "conformance", "check", f"{__file__}:classifier", "--jobs=1"]
    command += [
        "--backend=torch",
        "--path=onnx",
        f"--example={folder}/x.npy",
        f"--out={folder}/run",
    ]
    started, peak = time.monotonic(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, *map(_own_memory, [process, *process.children(recursive=True)]))
            time.sleep(0.2)
    seconds = time.monotonic() - started
    print(f"{rows} rows: exit {process.returncode}, {seconds:.0f} s, {peak / 2**20:.0f} MB at most")


if __name__ == "__main__":
    for count in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(count, Path(scratch))
