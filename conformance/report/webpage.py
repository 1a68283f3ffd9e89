"""The results page: one file, with its data, style and script inside."""

import base64
import hashlib
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..cases.case_info import CaseInfo
from ..cases.tensors import BATCH
from ..judge.causes import Cause
from ..judge.ledger import Ledger
from ..judge.stored_runs import judge_for
from ..paths import Runner, all_paths
from ..records.verdicts import WORST_FIRST, Finding, Result
from .error_map import picture
from .run_overview import RunOverview
from .terminal import sizes_text

_PARTS = Path(__file__).with_name("page")
_LONGEST_ERROR = 2500


def page(overview: RunOverview) -> str:
    script = "\n".join(
        (_PARTS / n).read_text(encoding="utf-8") for n in ("base.js", "grid.js", "views.js")
    )
    index, details = _Data(overview).build()
    filled = {
        "style": (_PARTS / "style.css").read_text(encoding="utf-8"),
        "script": script,
        "hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "index": _embedded(index),
        "details": _embedded(details),
    }
    template = (_PARTS / "index.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: filled[found[1]], template)


def _embedded(data: Any) -> str:
    """With no `<` left, no text can end its script element."""
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


class _Data:
    """The index is read when the page opens, and the details when a cell is first shown."""

    def __init__(self, overview: RunOverview) -> None:
        self._overview = overview
        self._texts: dict[str, int] = {"": 0}
        self._pictures = self._draw()

    def build(self) -> tuple[dict[str, Any], dict[str, Any]]:
        overview, header = self._overview, self._overview.stores[0].header
        sections = {
            "regression": overview.regressions,
            "new": overview.new,
            "known": overview.known,
        }
        causes = [(state, cause) for state, found in sections.items() for cause in found]
        cause_of: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, (_, cause) in enumerate(causes):
            for cell in cause.cells:
                cause_of[cell].append(number)
        runners = {
            name: i
            for i, name in enumerate(sorted({r.runner for r in overview.results}, key=_order))
        }
        by_case: dict[str, list[Result]] = defaultdict(list)
        for result in overview.results:
            by_case[result.case].append(result)
        rows = _rows(by_case)
        cases, details = [], []
        for name, results in by_case.items():
            case = overview.cases[name]
            cells = [
                [
                    runners[r.runner],
                    WORST_FIRST.index(r.verdict),
                    bool(r.copies),
                    *cause_of[name, r.runner],
                ]
                for r in results
            ]
            cases.append([name, rows[case.grid], _freedom(case), cells])
            details.append([self._detail(result) for result in results])
        exports = {name for name, path in all_paths().items() if not path.is_keras}
        index = {
            "run": {
                "versions": header.versions,
                "facts": f"{header.started[:10]}, {header.tier} tier, seed {header.seed}",
                "flags": self._flags(),
                "missing": overview.missing,
                "compared": overview.compared,
                "unjudged": [[result.case, result.runner] for result in overview.unjudged],
                "lost": [[result.case, result.runner] for result in overview.lost],
            },
            "verdicts": WORST_FIRST,
            "runners": list(runners),
            "exports": sorted(exports),
            "static": [f"{b}/{name}" for name, path in all_paths().items() for b in path.static_on],
            "causes": [self._cause(state, cause) for state, cause in causes],
            "mended": [self._cause("fixed", cause) for cause in overview.mended],
            "fixed": [[entry.id, entry.title] for entry in overview.fixed],
            "trend": overview.trend,
            "cases": cases,
        }
        return index, {"cells": details, "texts": list(self._texts)}

    def _flags(self) -> str:
        """What `repro` needs, for a reader who has no run folder."""
        header = self._overview.stores[0].header
        if header.model:
            return shlex.join(["--run", str(self._overview.stores[0].folder)])
        flags = ["--keras", header.versions["keras"], "--seed", str(header.seed)]
        for folder in header.case_folders:
            flags += ["--cases", Path(folder).name]
        for folder in header.added_folders:
            flags += ["--with-cases", Path(folder).name]
        return shlex.join(flags)

    def _cause(self, state: str, cause: Cause) -> dict[str, Any]:
        result, finding = cause.example
        entry = self._overview.entries.get(finding.known or "")
        return {
            "state": state,
            "id": f"{state}:{finding.known or f'{finding.verdict}:{result.runner}:{result.case}'}",
            "title": entry.title
            if entry
            else f"{result.case} on {result.runner}: {finding.verdict}",
            "detail": f"{result.case} on {result.runner}" if entry else finding.detail[:120],
            "verdict": finding.verdict,
            "example": [result.case, result.runner],
            "cells": len(cause.cells),
            "entry": entry
            and f"{entry.id}; the fault is the {entry.fault}'s".replace("the keras", "Keras"),
            "upstream": entry and entry.upstream,
        }

    def _text(self, words: str) -> int:
        return self._texts.setdefault(words, len(self._texts))

    def _detail(self, result: Result) -> list[Any]:
        passes = self._text("\n".join(map(sizes_text, result.passes)))
        notes = {
            "Not safe: it copies": result.copies,
            "Exporter": result.via,
            "Voters": ", ".join(result.voters),
            "Blame": ", ".join(result.blame),
        }
        said = self._text("\n".join(f"{name}\t{value}" for name, value in notes.items() if value))
        return [passes, result.share, said, *(self._finding(result, f) for f in result.findings)]

    def _finding(self, result: Result, finding: Finding) -> list[Any]:
        where = (
            sizes_text(finding.sizes)
            if finding.sizes
            else f"stage {finding.stage}" * bool(finding.stage)
        )
        against = finding.against + " (a tie)" * finding.tie or finding.follows or ""
        error = f"{finding.error[:_LONGEST_ERROR]}\n\n{finding.traceback}".strip()
        drawn = self._pictures.get((result.case, result.runner, id(finding)), ([], ""))
        detail = finding.detail + (f". The fault is of {finding.note}" if finding.note else "")
        words = (finding.verdict, where, detail, against, error, " ".join(drawn[0]), drawn[1])
        return list(map(self._text, words))

    def _draw(self) -> dict[tuple[str, str, int], tuple[list[str], str]]:
        wrong: dict[str, list[Result]] = defaultdict(list)
        for result in self._overview.results:
            if result.verdict == "wrong_value":
                wrong[result.case].append(result)
        found = {}
        for store in self._overview.stores:
            for name in (name for name in wrong if store.observed(name)):
                judge = judge_for(store, self._overview.cases[name], Ledger())
                for result in wrong[name]:
                    vote = judge.vote_on(Runner.parse(result.runner))
                    seen = store.get(name, result.runner)
                    for finding in result.findings:
                        if drawn := seen and picture(vote, seen, finding):
                            found[name, result.runner, id(finding)] = drawn
        return found


def _order(runner: str) -> tuple[str, int, str]:
    backend, _, rest = runner.partition("/")
    paths, path = list(all_paths()), rest.partition("[")[0]
    return backend, paths.index(path) if path in paths else len(paths), rest


def _freedom(case: CaseInfo) -> int:
    """2 if an axis besides the batch is `None`, 1 if only the batch is, and 0 if none is."""
    names = {axis for axes in case.axes for axis in axes if isinstance(axis, str)}
    return 2 if names - {BATCH} else len(names)


def _rows(by_case: dict[str, list[Result]]) -> dict[str, str]:
    """For each grid, the layer that it is about. Helpers, such as `Masking`, are not blamed."""
    layers: dict[str, list[Sequence[str]]] = defaultdict(list)
    for name, results in by_case.items():
        layers[re.split(r"[\[@]", name)[0]] += [r.layers for r in results[:1] if r.layers]
    rows = {}
    for grid, found in layers.items():
        family, _, stem = grid.rpartition("/")
        common = set.intersection(*map(set, found)) if found else set()
        named = [layer for layer in common if layer.lower() in stem.replace("_", "")]
        candidates = named or (list(common) if len(common) == 1 else [])
        rows[grid] = max(candidates, key=len) if candidates and family != "models" else grid
    return rows
