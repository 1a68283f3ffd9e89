"""Holds `check` and `export` to a plain script, on twenty models. See docs/check.md and export.md.

python benchmarks/shipping/measure.py check|export onnx|litert FOLDER [NAME...] [--jobs N]

FOLDER keeps the models and each one's result, so a run that was cut short goes on. The two models
from the hub need `keras-hub` and `huggingface_hub`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from zoo import FROM_HUB, NAMES  # type: ignore[import-not-found]

from conformance import environment
from conformance.paths import path_named

HERE = Path(__file__).parent
BACKENDS = {"onnx": "torch", "litert": "tensorflow"}
_KERAS_FOR_HUB = "3.15.0"  # KerasHub 0.32 does not import on a later one.


def _python(log: Path, *arguments: object, env: dict[str, str] | None = None) -> str:
    with log.open("a") as errors:
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, env=env, stdout=subprocess.PIPE, stderr=errors
        ).stdout.decode()


def _check(flags: list[object], format: str, stem: Path, log: Path) -> dict[str, Any]:
    only = [f"--path={format}", "--no-blame", "--keep", f"--out={stem}-run"]
    found = json.loads(_python(log, "-m", "conformance", "check", *flags, *only) or "{}")
    runner = f"{BACKENDS[format]}/{format}"
    return {"verdict": found["verdicts"][runner], "file": found["runners"][runner]["kept"]}


def _export(flags: list[object], format: str, stem: Path, log: Path) -> dict[str, Any]:
    file = stem.with_suffix(Path(path_named(format).file).suffix)
    said = _python(log, "-m", "conformance", "export", *flags, "--format", format, "--out", file)
    record = json.loads(said or "{}")
    return {"attempts": record.get("attempts"), "file": str(file) if record.get("ok") else None}


def trial(command: str, format: str, name: str, folder: Path, jobs: int) -> dict[str, Any]:
    """The result has the `file` that is said to be right, if there is one, and the true faults."""
    backend, release = BACKENDS[format], _KERAS_FOR_HUB if name in FROM_HUB else None
    plain = environment.variables(backend, environment.find_keras(release), str(folder))
    saved, stem = folder / f"{name}.keras", folder / f"{name}-{command}-{format}"
    log = stem.with_suffix(".log")
    if not saved.exists():
        _python(log, HERE / "zoo.py", name, saved, env=plain)
    flags: list[object] = [saved, f"--backend={backend}", f"--jobs={jobs}", "--json"]
    flags += [f"--keras={release}"] if release else []
    started = time.monotonic()
    found = (_check if command == "check" else _export)(flags, format, stem, log)
    found["seconds"] = round(time.monotonic() - started)
    if not found["file"] and (other := folder / f"{name}-export-{format}.json").exists():
        return found | {"fault": None, "plain fault": json.loads(other.read_text())["plain fault"]}
    files = list(filter(None, [found["file"]]))
    said = _python(log, HERE / "confirm.py", name, saved, format, *files, env=plain)
    faults = json.loads(said.splitlines()[-1])
    return found | {"fault": faults.get(found["file"]), "plain fault": faults["plain"]}


def main(command: str, format: str, folder: Path, names: list[str], jobs: int) -> None:
    folder.mkdir(exist_ok=True)
    tally = Counter[str]()
    for name in names or NAMES:
        if not (stored := folder / f"{name}-{command}-{format}.json").exists():
            stored.write_text(json.dumps(trial(command, format, name, folder.resolve(), jobs)))
        print(name, found := json.loads(stored.read_text()), flush=True)
        tally["files said to be right"] += bool(found["file"])
        tally["of those are wrong"] += bool(found["fault"])
        tally["models with no such file"] += not found["file"]
        tally["of those are right by model.export"] += not (found["file"] or found["plain fault"])
        tally["in all are right by model.export"] += not found["plain fault"]
    print(*(f"{count:3} {what}" for what, count in tally.items()), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("command", choices=["check", "export"])
    parser.add_argument("format", choices=BACKENDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    main(**vars(parser.parse_args()))
