"""`check`: where a user's own model breaks, and which layer is to blame."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from ..judge.stored_runs import fixed_entries
from ..ledger import files as ledger_files
from ..report.terminal import printable
from ..scratch import Scratch
from ..user_model import prepare, run_check
from ..user_model.as_json import as_json
from ..user_model.report import inferred
from ..user_model.request import Request
from . import model_options, options


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "check",
        summary="check your own model on every backend and export",
        description="Runs your model on each backend and through each export, at several input"
        " sizes. Says which exports are safe, and which layer breaks the others. Exits 1 for any"
        " failure that your own ledger does not accept, and if no export is safe.",
        example="check model.keras --dim height=224,257 --out checked",
    )
    model_options.add_flags(parser)
    add = parser.add_argument
    add(
        "--artifact", type=Path, metavar="FILE", help="check this exported file, and export nothing"
    )
    add("--keep", action="store_true", help="keep the artifacts that passed, in the run folder")
    add("--verbose", action="store_true", help="print each artifact's graph")
    add("--no-blame", action="store_true", help="do not look for layers and workarounds")
    add("--require", action="store_true", help="fail unless at least one export is safe")
    add("--json", action="store_true", help="print one JSON object, and the report on stderr")
    options.add_run(parser)
    options.add_workers(parser, cases=False)
    parser.set_defaults(handle=handle)


def handle(args: argparse.Namespace) -> int:
    with Scratch() as unpacked:
        return _check(args, _request(args, unpacked.path))


def _request(args: argparse.Namespace, folder: Path) -> Request:
    return replace(
        model_options.request(args, folder),
        paths=args.path,
        artifact=args.artifact,
        blames=not args.no_blame,
        keep=args.keep,
        verbose=args.verbose,
        known=args.known,
        accepts=not args.no_known,
        require=args.require,
    )


def _check(args: argparse.Namespace, request: Request) -> int:
    stream = sys.stderr if args.json else sys.stdout
    request.runners()  # Raises for names that are wrong.
    say = model_options.progress()
    if args.out:
        run_check.output_folder(request, args.out)  # Raises for a folder that cannot be used.
    with options.workers(args) as setup, Scratch() as staging, Scratch() as unkept:
        say(f"Loading {request.name}, and finding the sizes that it takes")
        profile = prepare.prepare(request, setup, staging.path)
        print(*inferred(request.name, profile), sep="\n", flush=True, file=stream)
        # A run folder holds the user's rows and weights, so one stays only if it was asked for.
        kept = args.out or (options.new_run_folder() if args.keep else None)
        out = kept or unkept.path / "run"
        try:
            report = run_check.check(request, profile, setup, staging.path, out, say)
        except run_check.NothingJudged as error:
            if args.json:
                print(as_json(error.report))
            raise
    fixed = fixed_entries(ledger_files.load(args.known), report.results)
    for entry in fixed:
        print(printable(f"FIXED  {entry.title}  [{entry.id}]"), file=stream)
    if kept:
        say(f"The page is {out / run_check.PAGE}. That folder may hold your rows and weights.")
    else:
        say("Nothing was kept. --out DIR keeps a page, and what `repro` needs.")
        report = replace(report, folder=None)
    print("\n" + report.findings(), file=stream)
    if args.json:
        print(as_json(report))
    return int(not report.ok or (args.strict and bool(fixed)))
