"""Times the commands as users call them. docs/speed.md has the figures.

python benchmarks/commands.py FOLDER [NAME...]

Some commands read the run that `tier` leaves in FOLDER. Those for DistilBERT need KerasHub.
"""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).resolve()
CELL = "convolution/conv2d[strides=2,padding=same]"
CNN, BERT = [f"{HERE}:small_cnn"], [f"{HERE}:distilbert", "--keras=3.15.0"]
TO_ONNX = ["--backend=torch", "--format=onnx"]
COMMANDS = {
    "tier": ["run", "--require", "--backend=torch", "--out=tier"],
    "help": ["--help"],
    "list": ["list"],
    "known": ["known", "list"],
    "merge": ["merge", "tier", "--out=merged"],
    "report": ["report", "tier", "--out=site"],
    "repro": ["repro", CELL, "--runner=torch/onnx", "--out=repro"],
    "check_cnn": ["check", *CNN, "--backend=torch"],
    "export_cnn": ["export", *CNN, *TO_ONNX, "--out=cnn.onnx"],
    "check_bert": ["check", *BERT, "--backend=torch", "--path=onnx", "--no-blame"],
    "export_bert": ["export", *BERT, *TO_ONNX, "--out=bert.onnx"],
}


def small_cnn() -> Any:
    from keras import Input, Sequential, layers

    strided = [layers.Conv2D(width, 3, 2, "same", activation="relu") for width in (16, 32, 64)]
    head = [layers.GlobalAveragePooling2D(), layers.Dense(10)]
    return Sequential([Input((None, None, 3)), *strided, *head])


def distilbert() -> Any:
    import keras_hub

    return keras_hub.models.Backbone.from_preset("hf://distilbert/distilbert-base-uncased")


def measure(name: str, folder: Path) -> str:
    command = [sys.executable, "-P", "-m", "conformance", *COMMANDS[name]]
    started, largest = time.monotonic(), 0
    with (folder / f"{name}.log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):  # A worker may end at any time.
                family = [process, *process.children(recursive=True)]
                largest = max(largest, *(each.memory_info().rss for each in family))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.5)
    seconds, code = time.monotonic() - started, process.wait()
    return f"{name}: {seconds:.1f} s, largest process {largest / 2**30:.2f} GB, exit code {code}"


if __name__ == "__main__":
    (home := Path(sys.argv[1])).mkdir(exist_ok=True)
    for each in sys.argv[2:] or COMMANDS:
        print(measure(each, home), flush=True)
