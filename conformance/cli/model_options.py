"""The flags that `check` and `export` share: the model, and what it is tried on."""

import argparse
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..report.terminal import printable
from ..user_model import input_files
from ..user_model.example import Example, read_example
from ..user_model.request import Request
from . import options


def add_flags(parser: argparse.ArgumentParser) -> None:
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
        "--dim",
        type=_dim,
        metavar="NAME=3,8,21",
        help="more sizes to try for one dimension",
        **many,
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
    add("--opset", type=options.number(int, 1), metavar="N", help="the opset of the ONNX exports")
    add(
        "--tolerance",
        type=options.number(float, 0),
        metavar="SHARE",
        help="the error to allow, as a share of the outputs' scale (default: measured, from 1e-5)",
    )
    add(
        "--reference",
        metavar="BACKEND",
        help="the backend whose eager outputs are the truth (default: the backends vote)",
    )
    add("--unsafe", action="store_true", help="let the file run code, as a Lambda layer needs")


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


def request(args: argparse.Namespace, folder: Path) -> Request:
    """The example is unpacked into the folder."""
    example = read_example(args.example, args.memory, folder) if args.example else Example()
    return Request(
        input_files.find_source(args.model, args.imports, args.unsafe, args.memory),
        args.model,
        args.backend,
        dims=_joined(args.dim),
        example=example.judged_by(args.labels, args.expected, args.min_agreement),
        opset=args.opset,
        tolerance=args.tolerance,
        reference=args.reference or "",
        files=[args.example] if args.example else [],
    )


def progress() -> Callable[[str], None]:
    started = time.monotonic()

    def say(line: str) -> None:
        print(printable(f"[{time.monotonic() - started:3.0f} s] {line}"), file=sys.stderr)

    return say
