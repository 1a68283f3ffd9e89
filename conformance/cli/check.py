"""`check`: where a user's own model breaks, and which layer is to blame."""

import argparse
import re
import sys
import time
from pathlib import Path
from typing import Any

from ..judge import ledger_files
from ..judge.stored_runs import fixed_entries
from ..report.terminal import printable
from ..scratch import Scratch
from ..user_model import input_files, prepare, run_check
from ..user_model.as_json import as_json
from ..user_model.example import Example, read_example
from ..user_model.report import inferred
from ..user_model.request import Request
from . import options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "check",
        summary="check your own model on every backend and export",
        description="Runs your model on each backend and through each export, at several input"
        " sizes. Says which exports are safe, and which layer breaks the others. Exits 1 for any"
        " failure that your own ledger does not accept.",
        example="check model.keras --dim height=224,257 --out checked",
    )
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="a .keras or .h5 file, an unzipped model, or file.py:function",
    )
    many: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--import",
        dest="imports",
        metavar="MODULE",
        help="a module or .py file that defines the model's custom objects",
        **many,
    )
    add(
        "--dim", type=_dim, metavar="NAME=3,8,21", help="the sizes to try for one dimension", **many
    )
    add(
        "--example",
        type=Path,
        metavar="FILE.npz",
        help="real inputs, each under the name of the model's input; or one array, as .npy",
    )
    add("--labels", metavar="KEY", help="the example's array of true classes, for the accuracies")
    add(
        "--expected",
        metavar="KEY",
        help="the example's array of recorded outputs, to compare with; one for each output",
        **many,
    )
    add(
        "--min-agreement",
        type=options.number(float, 0),
        metavar="SHARE",
        help="the share of the example's rows that must get the model's top class",
    )
    add(
        "--artifact", type=Path, metavar="FILE", help="check this exported file, and export nothing"
    )
    add("--opset", type=options.number(int, 1), metavar="N", help="the opset of the ONNX exports")
    add(
        "--tolerance",
        type=options.number(float, 0),
        metavar="SHARE",
        help="the error to allow, as a share of the outputs' scale (default: measured, from 1e-5)",
    )
    add("--keep", action="store_true", help="keep the artifacts that passed, in the run folder")
    add("--verbose", action="store_true", help="print each artifact's graph")
    add("--no-blame", action="store_true", help="do not look for layers and workarounds")
    add("--require", action="store_true", help="fail unless at least one export is safe")
    add("--json", action="store_true", help="print one JSON object, and the report on stderr")
    add("--unsafe", action="store_true", help="let the file run code, as a Lambda layer needs")
    options.add_run(parser)
    options.add_workers(parser, cases=False)
    parser.set_defaults(handle=handle)


def _dim(text: str) -> tuple[str, list[int]]:
    parts = re.fullmatch(r" *(\w+) *=( *[1-9]\d* *(?:, *[1-9]\d* *)*)", text)
    if parts is None:
        raise argparse.ArgumentTypeError(f"expected sizes such as height=32,47, not '{text}'")
    return parts[1], list(map(int, parts[2].split(",")))


def _joined(dims: list[tuple[str, list[int]]]) -> dict[str, list[int]]:
    """A dimension that is named twice gets the sizes of both."""
    joined: dict[str, list[int]] = {}
    for name, sizes in dims:
        joined[name] = list(dict.fromkeys([*joined.get(name, []), *sizes]))
    return joined


def handle(args: argparse.Namespace) -> int:
    with Scratch() as unpacked:
        return _check(args, _request(args, unpacked.path))


def _request(args: argparse.Namespace, folder: Path) -> Request:
    example = read_example(args.example, args.memory, folder) if args.example else Example()
    return Request(
        input_files.find_source(args.model, args.imports, args.unsafe, args.memory),
        args.model,
        args.backend,
        args.path,
        _joined(args.dim),
        example.judged_by(args.labels, args.expected, args.min_agreement),
        args.opset,
        args.tolerance,
        args.artifact,
        not args.no_blame,
        args.keep,
        args.verbose,
        args.known,
        not args.no_known,
        args.require,
    )


def _check(args: argparse.Namespace, request: Request) -> int:
    stream = sys.stderr if args.json else sys.stdout
    request.runners()  # Raises for names that are wrong.
    started = time.monotonic()
    if args.out:
        run_check.output_folder(request, args.out)  # Raises for a folder that cannot be used.

    def say(line: str) -> None:
        print(printable(f"[{time.monotonic() - started:3.0f} s] {line}"), file=sys.stderr)

    with options.workers(args) as setup, Scratch() as staging:
        say(f"Loading {request.name}, and finding the sizes that it takes")
        profile = prepare.prepare(request, setup, staging.path)
        print(*inferred(request.name, profile), sep="\n", flush=True, file=stream)
        out = args.out or options.new_run_folder()  # Only now, so that bad input leaves none.
        report = run_check.check(request, profile, setup, staging.path, out, say)
    fixed = fixed_entries(ledger_files.load(args.known), report.results)
    for entry in fixed:
        print(printable(f"FIXED  {entry.title}  [{entry.id}]"), file=stream)
    say(f"The page is {out / run_check.PAGE}")
    print("\n" + report.findings(), file=stream)
    if args.json:
        print(as_json(report))
    return int(not report.ok or (args.strict and bool(fixed)))
