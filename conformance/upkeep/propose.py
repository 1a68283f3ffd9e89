"""Writes ledger entries for new causes, as narrow as the evidence. A person accepts them."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..cases.ids import grid_name
from ..judge.causes import Cause, Member
from ..ledger.entries import Entry
from ..ledger.files import FORMAT
from ..packages import used_by
from ..paths import Runner
from ..records.error_text import signature
from ..records.observation import CellName
from ..report.night_moved import Moved


def propose(
    causes: Sequence[Cause],
    versions: Mapping[str, str],
    moved: Mapping[CellName, Moved],
    entries: Sequence[Entry] = (),
) -> str:
    """The drafts will join `entries`, so they get other ids."""
    taken = {name for entry in entries for name in (entry.id, *entry.formerly)}
    blocks = [f"format = {FORMAT}"]
    for cause in causes:
        result, finding = cause.example
        slug = re.sub(
            r"[^a-z0-9]+",
            "-",
            f"{result.runner} {cause.grids[0].rpartition('/')[2]} {finding.verdict}",
        )
        names = itertools.chain([slug], (f"{slug}-{number}" for number in itertools.count(2)))
        taken.add(name := next(each for each in names if each not in taken))
        runner = finding.follows or result.runner
        found = moved.get((result.case, result.runner))
        lines = [
            f"# {len(cause.cells)} cells. Reproduce it with `repro`, then correct title and fault.",
            *([f"# {' '.join(found.sentences.split())}"] if found else []),
            "[[cause]]",
            f"id = {_text(name)}",
            f"title = {_text(finding.detail)}",
            f"fault = {_text(_fault(cause))}",
            f"example = {_text(result.case)}",
            f"runner = {_text(runner)}",
            f"versions = {{ {_bounds(cause, versions, found)} }}",
        ]
        blocks.append("\n".join([*lines, *_covers(cause)]))
    return "\n\n".join(blocks) + "\n"


def _fault(cause: Cause) -> str:
    result, finding = cause.example
    return finding.culprit or ("keras" if cause.cases[result.case].built_in else "library")


def _bounds(cause: Cause, versions: Mapping[str, str], moved: Moved | None) -> str:
    firsts = {"keras": ".".join(versions["keras"].split(".")[:2])}
    runners = map(Runner.parse, cause.runners)
    if moved and moved.first_bad and all(moved.package in used_by(each) for each in runners):
        firsts[moved.package] = moved.first_bad[0].removesuffix(".0")
    return ", ".join(f'{name} = ">={release}"' for name, release in firsts.items())


def _covers(cause: Cause) -> list[str]:
    parts: dict[tuple[str, ...], list[Member]] = defaultdict(list)
    for result, finding in cause.own:
        runner = finding.follows or result.runner
        parts[finding.verdict, grid_name(result.case), runner].append((result, finding))
    # Grids and runners that fail under the same condition share one table.
    runners: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
    for (verdict, grid, runner), members in parts.items():
        finding, condition = members[0][1], cause.condition_of(members)
        rest = [f"verdict = {_text(verdict)}"]
        if finding.stage:
            rest += [
                f"stage = {_text(finding.stage)}",
                f"error = {_text(signature(finding.error))}",
            ]
        elif finding.check in ("interface", "original"):
            rest.append(f"error = {_text(signature(finding.detail))}")
        if condition.expression:
            rest.append(f"when = {_text(condition.expression)}")
        # No condition separates them from the passes, so the cases are named one by one.
        each = sorted({f"{grid}[]" if r.case == grid else r.case for r, _ in members})
        named = [grid] if condition.exact else each
        for name in named:
            runners[tuple(rest), name].append(runner)
    tables: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for (settings, name), where in runners.items():
        tables[settings, tuple(sorted(where))].append(name)
    return [
        line
        for (settings, on), names in tables.items()
        for line in [
            "",
            "[[cause.covers]]",
            f"cases = {_text(names)}",
            f"runners = {_text(on)}",
            *settings,
        ]
    ]


def _text(value: str | Sequence[str]) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
