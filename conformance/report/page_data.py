"""The data of the results page, in the parts that its script reads one at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..judge.causes import Cause, group
from ..paths import all_paths
from ..records.observation import CellName
from ..records.verdicts import WORST_FIRST, Result
from . import outcomes, remedy_hints
from .cause_links import link_name, numbers_by_name
from .export_answers import answers
from .known_causes_page import history
from .page_cells import CellDetails
from .run_overview import RunOverview
from .scores import RULE, Score, shared_paths
from .subjects import subjects
from .terminal import sizes_text

_FAULTS = {"keras": "Keras", "backend": "the backend"}
_STATUSES = {
    "bug": "A bug",
    "documentation": "The behaviour is meant, and the documentation says otherwise",
    "intended": "Intended",
    "limit": "A limit of a third party's",
}


def page_data(overview: RunOverview, heading: str, failure: str) -> dict[str, Any]:
    """The page opens with `index` alone, and reads each other part when a view needs it."""
    runs, comparison = overview.runs, overview.comparison
    regressed = {(result.case, result.runner): result for result in overview.regressed}
    results = list((runs.results | regressed).values())
    causes = group(results, runs.cases)
    fix_sections = comparison.fix_sections if comparison else {}
    fixes = [(title, fix) for title, found in fix_sections.items() for fix in found]
    fixed = [fix.cause for _, fix in fixes]
    cause_of: dict[CellName, list[int]] = defaultdict(list)
    for number, cause in enumerate(causes):
        for cell in cause.cells:
            cause_of[cell].append(number)
    runners = {name: i for i, name in enumerate(sorted({r.runner for r in results}, key=_order))}

    def cell_row(result: Result) -> list[int]:
        cell = (result.case, result.runner)
        outcome = outcomes.OUTCOMES.index(outcomes.of_result(result))
        news = 2 if cell in regressed else int(result.is_new)
        verdict = WORST_FIRST.index(result.verdict)
        return [runners[result.runner], verdict, outcome, news, *cause_of.get(cell, ())]

    by_case: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_case[result.case].append(result)
    subject = subjects(results, runs.cases)
    sections = comparison.sections if comparison else {}
    changes = [(title, change) for title, found in sections.items() for change in found]
    details = CellDetails(overview)
    return {
        "index": {
            "run": _run(overview, heading, failure),
            "verdicts": WORST_FIRST,
            "outcomes": outcomes.OUTCOMES,
            "words": outcomes.WORDS,
            "scores": _scores(overview),
            "runners": list(runners),
            "paths": [[name, not path.is_keras] for name, path in all_paths().items()],
            "causes": _causes(overview, causes),
            "regressions": _causes(overview, overview.regressions),
            "unlisted": _causes(overview, overview.new),
            "fixes": [
                shown | {"section": title, "extent": fix.extent, "left": fix.left}
                for shown, (title, fix) in zip(_causes(overview, fixed), fixes, strict=True)
            ],
            "fixedEntries": [[entry.id, entry.title] for entry in overview.fixed],
            "changes": [
                {"section": title, "label": c.label, "cells": len(c.cells), "detail": c.detail}
                for title, c in changes
            ],
            "unproven": len(overview.unproven),
            "trend": overview.trend,
            "cases": [
                [name, subject.get(name) or runs.cases[name].grid, list(map(cell_row, members))]
                for name, members in by_case.items()
            ],
        },
        "lists": {
            "causes": list(numbers_by_name(causes, overview.entries).items()),
            "fixes": list(numbers_by_name(fixed, overview.entries).items()),
            "fixed": [sorted(cause.cells) for cause in fixed],
            "changes": [[(r.case, r.runner) for r in change.cells] for _, change in changes],
            "unproven": [(result.case, result.runner) for result in overview.unproven],
        },
        "answers": list(answers(results, runs.cases, overview.entries).items()),
        "details": {"cells": list(map(details.of_case, by_case.values())), "texts": details.texts},
    }


def _run(overview: RunOverview, heading: str, failure: str) -> dict[str, Any]:
    headers = [store.header for store in overview.runs.stores]
    tiers, devices = (
        " and ".join(dict.fromkeys(getattr(header, name) for header in headers))
        for name in ("tier", "device")
    )
    first, comparison = headers[0], overview.comparison
    lost = {result.backend for result in comparison.diff.lost} if comparison else set()
    facts = [first.started[:10], f"Keras {first.keras_name}", f"{tiers} tier", devices]
    return {
        "heading": heading,
        "facts": ", ".join(filter(None, [*facts, f"seed {first.seed}"])),
        "headline": f"Tonight has no results. These are of {first.started[:10]}"
        if failure
        else overview.headline,
        "totals": comparison and comparison.totals,
        "tally": overview.trend[-1].words,
        "missing": [failure.removesuffix(".")] * bool(failure) + overview.missing,
        "absent": sorted(lost - {result.backend for result in overview.results}),
        "versions": overview.runs.versions,
        "updates": comparison.diff.versions if comparison else {},
    }


def _scores(overview: RunOverview) -> dict[str, Any]:
    def shown(found: dict[str, Score]) -> list[tuple[str, dict[str, Any]]]:
        return [
            (name, {"percent": each.percent, "words": each.words, "silent": each.silent})
            for name, each in found.items()
        ]

    scores = overview.scores
    return {
        "all": shown(scores.backends | scores.runners),
        "quotable": list(scores.quotable),
        "basis": scores.basis,
        "obstacle": scores.obstacle,
        "rule": RULE,
        "paths": shared_paths(),
    }


def _causes(overview: RunOverview, causes: Sequence[Cause]) -> list[dict[str, Any]]:
    """One cell can show two causes, which are then told apart by where each begins."""
    found = [_cause(overview, cause) for cause in causes]
    uses = Counter(shown["title"] for shown in found)
    for shown, cause in zip(found, causes, strict=True):
        if uses[shown["title"]] > 1:
            _, finding = cause.example
            shown["title"] += f" at {sizes_text(finding.sizes)}, in the check {finding.check}"
    return found


def _cause(overview: RunOverview, cause: Cause) -> dict[str, Any]:
    result, finding = cause.example
    entry = overview.entries.get(finding.known or "")
    facts: dict[str, str | None] = {"Ledger": finding.known or "not listed"}
    if finding.was_known:
        facts["Ledger"] = f"{finding.was_known} explained it, until it changed"
    if moved := overview.moved.get((result.case, result.runner)):
        facts["What moved"] = moved.sentences
    if entry:
        facts |= {
            "Priority": str(overview.priorities[entry.id]),
            "Status": _STATUSES[entry.status],
            "Fault of": _FAULTS.get(entry.fault, f"the {entry.fault}"),
            "Releases": history(entry),
            "Place" if entry.project == "keras" else "Reached from": entry.place
            and f"`{entry.place}`",
            "Mechanism": entry.mechanism,
            "Remedy in export": ". ".join(remedy_hints.for_cause(entry.id)),
            "Upstream": entry.upstream or ("No report was found" if entry.searched else None),
        }
    return {
        "id": link_name(result, finding),
        "title": entry.title if entry else f"{result.case} on {result.runner}: {finding.verdict}",
        "detail": finding.detail[:160],
        "known": bool(finding.known),
        "listed": bool(entry),
        "priority": entry and overview.priorities[entry.id],
        "status": entry and entry.status,
        "place": entry and entry.place,
        "kind": outcomes.of_finding(finding),
        "example": [result.case, result.runner],
        "cells": len(cause.cells),
        "facts": [[name, value] for name, value in facts.items() if value],
    }


def _order(runner: str) -> tuple[str, int, str]:
    backend, _, rest = runner.partition("/")
    paths, path = list(all_paths()), rest.partition("[")[0]
    return backend, paths.index(path) if path in paths else len(paths), rest
