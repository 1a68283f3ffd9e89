"""`export`: writes a file that has passed `check`, with remedies if the plain export is wrong."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path

from ..scratch import Scratch
from ..user_model import prepare
from ..user_model.exporting import attempts, search
from ..user_model.exporting.destination import Destination
from ..user_model.report import inferred
from . import model_options, options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "export",
        summary="export your own model to a file that is right",
        description="Tries the plain export, then remedies, other exporters and other backends, and"
        " judges each file against your model as `check` does. Writes the first one that"
        " passes. Exits 1, and writes nothing, if none does.",
        example="export model.keras --format onnx --out model.onnx",
    )
    model_options.add_flags(parser)
    add = parser.add_argument
    add("--format", required=True, help="onnx, litert, saved_model, openvino or pt2")
    add("--out", type=Path, required=True, metavar="FILE", help="the file to write")
    add(
        "--fix",
        type=_size,
        action="append",
        default=[],
        metavar="NAME=SIZE",
        help="if nothing passes with this dimension free, fix it at this size",
    )
    add(
        search.LOOKUPS_APART,
        action="store_true",
        help="if the format cannot hold the lookups of text, write a file that takes their ids",
    )
    add(
        "--minutes",
        type=options.number(float, 0.01),
        default=search.MINUTES,
        metavar="N",
        help=f"the time limit of the whole search (default: {search.MINUTES})",
    )
    add("--json", action="store_true", help="print the record, and the report on stderr")
    add(
        "--backend",
        action="append",
        default=[],
        metavar="B",
        help="export from this backend; repeat it, best first (default: all that are installed)",
    )
    options.add_seed(parser)
    options.add_workers(parser, cases=False)
    parser.set_defaults(handle=handle)


def _size(text: str) -> tuple[str, int]:
    if (parts := re.fullmatch(r" *(\w+) *= *([1-9]\d*) *", text)) is None:
        raise argparse.ArgumentTypeError(f"expected one size, such as height=224, not '{text}'")
    return parts[1], int(parts[2])


def handle(args: argparse.Namespace) -> int:
    stream, say = sys.stderr if args.json else sys.stdout, model_options.progress()
    with Scratch() as unpacked, Scratch() as staging:
        request = replace(model_options.request(args, unpacked.path), format=args.format)
        request = attempts.narrowed(request)
        destination = Destination(args.out, args.format, request.inputs)
        with options.workers(args) as setup:
            say(f"Loading {request.name}, and finding the sizes that it takes")
            profile = prepare.prepare(request, setup, staging.path)
            print(*inferred(request.name, profile), sep="\n", flush=True, file=stream)
            report = search.export(
                request,
                profile,
                setup,
                staging.path,
                destination,
                search.Consent(dict(args.fix), args.lookups_apart),
                args.minutes,
                say,
            )
    print(f"\n{report}", file=stream)
    if args.json:
        print(report.record().decode(), end="")
    return int(not report.ok)
