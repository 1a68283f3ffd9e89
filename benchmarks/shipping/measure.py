"""Holds `check` and `export` to a plain script, on any file of models. See docs/export.md.

python benchmarks/shipping/measure.py check|export FORMAT FOLDER [NAME...] [--models FILE]

FILE has `MODELS = {name: (build, inputs)}`. `build()` returns a model that has its weights, on any
backend. `inputs(rng)` returns a list of arguments for it, of several sizes, made of NumPy arrays.

`export` gets no flag but the backend. Where it answers that it has passed with `--reference` or
`--lookups-apart`, it is run again with that, and counted apart. FOLDER keeps each model's result,
so a run that was cut short goes on.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from runtimes import SUFFIXES  # type: ignore[import-not-found]

from conformance import environment

HERE = Path(__file__).resolve().parent
_SUBREAPER = 36  # For Linux's `prctl`. Workers that outlive their parent then count too.
_MODEL = """
import sys
sys.path.append({here!r})
import confirm
def model():
    return confirm.built(*{arguments!r})
"""
_WITHOUT_TORCHSCRIPT = """
import keras
if keras.backend.backend() == "torch":
    import torch
    del torch._C._create_graph_by_tracing
"""


def _python(log: Path, *arguments: object, env: dict[str, str] | None = None) -> str:
    with log.open("a") as errors:
        command = [sys.executable, *map(str, arguments)]
        said = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=errors).stdout
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return said.decode()


def _timed(log: Path, *arguments: object) -> tuple[Any, int]:
    """What the command answers, and the CPU seconds of all its processes."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    answer = json.loads(_python(log, "-m", "conformance", *arguments, "--json") or "{}")
    return answer, round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def _check(flags: list[object], format: str, stem: Path, log: Path) -> dict[str, Any]:
    only = [f"--path={format}", "--no-blame", "--keep", f"--out={stem}-run"]
    found, seconds = _timed(log, "check", *flags, *only)
    ((runner, row),) = (each for each in found["runners"].items() if each[0].endswith(format))
    return {"file": row["kept"], "verdict": found["verdicts"][runner], "CPU seconds": seconds}


def _export(flags: list[object], format: str, stem: Path, log: Path) -> dict[str, Any]:
    file = stem.with_suffix(SUFFIXES[format])
    record, seconds = _timed(log, "export", *flags, "--format", format, "--out", file)
    advice = " ".join(record.get("passes_with", ())).split()
    if advice and "--fix" not in advice:
        return _export([*flags, *advice], format, stem, log) | {"with": advice}
    if not record.get("ok"):
        return {"file": None, "CPU seconds": seconds, "attempts": record.get("attempts")}
    changes = [each["remedy"] for each in record["changes"]]
    return {"file": str(file), "CPU seconds": seconds, "by": record["runner"], "changes": changes}


def trial(name: str, options: argparse.Namespace) -> dict[str, Any]:
    """The result has the `file` that is said to be right, if there is one, and the true faults."""
    folder, format = options.folder.resolve(), options.format
    stem = folder / f"{name}-{options.command}-{format}"
    log, source = stem.with_suffix(".log"), folder / f"model_{name}.py"
    arguments = (str(options.models.resolve()), name, str(folder / f"{name}.npz"))
    text = _MODEL.format(here=str(HERE), arguments=arguments)
    source.write_text(text + _WITHOUT_TORCHSCRIPT * options.without_torchscript)
    backend = "tensorflow" if format == "litert" else "torch"
    flags: list[object] = [f"{source}:model", f"--backend={backend}", f"--jobs={options.jobs}"]
    flags += [f"--keras={options.keras}"] if options.keras else []
    found = (_check if options.command == "check" else _export)(flags, format, stem, log)
    if any(each.startswith("lookups") for each in found.get("changes", ())):
        backend = "tensorflow"  # No other takes text.
    plain = environment.variables(backend, environment.find_keras(options.keras), str(folder))
    files = filter(None, [found["file"]])
    said = _python(log, HERE / "confirm.py", *arguments, format, *files, env=plain)
    faults = json.loads(said.splitlines()[-1]) if said else {"fault": "the script has crashed"}
    return found | {"plain fault": "none was tried"} | faults


def main(options: argparse.Namespace) -> None:
    ctypes.CDLL(None).prctl(_SUBREAPER, 1)
    options.folder.mkdir(exist_ok=True)
    sys.path.append(str(options.models.resolve().parent))
    os.environ["KERAS_BACKEND"] = "numpy"
    tally, seconds = Counter[str](), []
    for name in options.names or __import__(options.models.stem).MODELS:
        stored = options.folder / f"{name}-{options.command}-{options.format}.json"
        if not stored.exists():
            stored.write_text(json.dumps(trial(name, options)))
        print(name, found := json.loads(stored.read_text()), flush=True)
        tally["files said to be right"] += bool(found["file"])
        tally["of those needed a flag"] += bool(found["file"] and found.get("with"))
        tally["of those are wrong"] += bool(found["file"] and found["fault"])
        tally["models with no such file"] += not found["file"]
        tally["of those are right by model.export"] += not (found["file"] or found["plain fault"])
        tally["in all are right by model.export"] += not found["plain fault"]
        seconds.append(found["CPU seconds"])
    print(*(f"{count:3} {what}" for what, count in tally.items()), sep="\n")
    print(f"CPU seconds: median {sorted(seconds)[len(seconds) // 2]}, most {max(seconds)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("command", choices=["check", "export"])
    parser.add_argument("format", choices=SUFFIXES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--models", type=Path, default=HERE / "zoo.py")
    parser.add_argument("--keras", help="as for `export`; KerasHub 0.32 needs 3.15.0")
    parser.add_argument("--without-torchscript", action="store_true")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    main(parser.parse_args())
