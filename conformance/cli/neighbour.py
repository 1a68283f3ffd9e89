"""`run` and `repro` for the id of a neighbour."""

import argparse
import contextlib
import sys
from collections.abc import Sequence

from .. import packages
from ..errors import UsageError
from ..execute.sides import Side
from ..execute.suite import Setup
from ..gate.base import open_base
from ..neighbours import claims, repro
from ..neighbours.describe import call_rows, labelled
from ..neighbours.faults import Faults
from ..neighbours.trials import Place
from ..paths import Role, Runner
from ..records.output_kinds import REPRO
from ..report.terminal import console, printable
from . import options


def run(args: argparse.Namespace, setup: Setup, runners: Sequence[Runner]) -> int:
    """On one Keras, and with no run folder, since a neighbour is no cell."""
    judgements = []
    for runner in (each for each in runners if each.role is Role.REFERENCE):
        faults = Faults(Place(setup.pool, runner.backend), setup.sources, setup.seed)
        candidates = [claims.candidate(faults.place, setup, each) for each in args.patterns]
        for each in faults.judge(candidates):
            script, found = each.candidate.script, each.difference
            label = "NEW" if found else "PASS" if each.against else "NOT JUDGED"
            rows = (
                [(name.replace("before", "expected"), v) for name, v in found.rows] if found else []
            )
            rows += [("raises", str(each.answer.raised or ""))] * (not found)
            rows = [*call_rows(script), *rows, ("against", each.against)]
            console().print(labelled(label, f"  {runner}  {script.id}", rows))
            judgements.append(each)
    if not any(each.against for each in judgements):
        raise UsageError(
            "Nothing was judged: no reference takes this call. Add --changed BASE to compare it"
            " with another Keras."
        )
    return int(any(each.difference for each in judgements))


def write_repro(args: argparse.Namespace, runner: Runner, changed: str | None) -> int:
    """`changed` is the base of the run that found it, if it has one."""
    if runner.role is not Role.REFERENCE:
        raise UsageError(f"A neighbour has no path. Give --runner {runner.backend}/eager.")
    with options.workers(args) as setup, contextlib.ExitStack() as stack:
        found = stack.enter_context(open_base(changed, setup.pool.keras)) if changed else None
        base = Place(Side(setup.pool, found.keras), runner.backend) if found else None
        claim = claims.smallest(
            Place(setup.pool, runner.backend), base, setup, args.case, args.shrink
        )
        versions = packages.versions(setup.pool.keras)
        problem = repro.write(claim, args.out, setup.pool, base.pool if base else None, versions)
    if problem:
        print(f"Do not file this: {printable(problem)}", file=sys.stderr)
        print(
            f"See {args.out / 'repro.py'}. The fault may be in keras-conformance.", file=sys.stderr
        )
        return 3
    print(printable(claim.title), "A clean process shows the same. Wrote:", sep="\n")
    print(*(f"  {args.out / name}" for name in REPRO.writes), sep="\n")
    return 0
