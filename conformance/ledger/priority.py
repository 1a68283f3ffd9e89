"""Orders causes by how much they matter. docs/ledger.md states the rule."""

import re
from collections.abc import Iterable

from ..cases.ids import grid_name, matches
from ..environment import BACKENDS
from ..paths import all_paths
from ..records.verdicts import SILENT, WORST_FIRST, Verdict
from .entries import Entry, names_runner

# What nearly every model is made of.
_COMMON = re.compile(
    r"/(dense|conv[12]d|(max|average|global_average)_pooling[12]d|(batch|layer)_normalization"
    r"|normalization|embedding|dropout|lstm|gru|bidirectional|time_distributed|multi_head_attention"
    r"|flatten|reshape|concatenate|add|rescaling|resizing|random_(flip|crop|rotation))$"
)
_FOR_THE_VERDICT = {"wrong_value": 40, "wrong_shape": 40, "wrong_dtype": 10, "wrong_inference": 10}
_FOR_DEFAULTS, _FOR_A_COMMON_LAYER, _FOR_A_REGRESSION, _MOST_FOR_BREADTH = 20, 25, 15, 10
_RARE_VARIANTS = re.compile(r"float16|float64|int32|channels_first")


def worst(entry: Entry) -> Verdict:
    return min((cover.verdict for cover in entry.covers), key=WORST_FIRST.index)


def is_silent(entry: Entry) -> bool:
    return worst(entry) in SILENT


def runners(entry: Entry) -> set[tuple[str, str]]:
    """The backends and paths on which it shows."""
    patterns = {pattern.partition("[")[0] for cover in entry.covers for pattern in cover.runners}
    every = ((b, name) for name, path in all_paths().items() for b in BACKENDS if path.cost(b))
    return {pair for pair in every if any(names_runner(p, "/".join(pair)) for p in patterns)}


def covers_grid(entry: Entry, grid: str) -> bool:
    """A pattern that names no family, such as `*`, says nothing about any one layer."""
    patterns = [entry.example, *(pattern for cover in entry.covers for pattern in cover.cases)]
    return any(matches(_letters(grid_name(p)), _letters(grid)) for p in patterns if "/" in p)


def _letters(name: str) -> str:
    """The grid `losses/log_cosh` is that of the class `LogCosh`."""
    return name.replace("_", "").lower()


def score(entry: Entry) -> int:
    arguments, _, variant = entry.example.partition("@")
    unusual = arguments.count("=") + 2 * len(_RARE_VARIANTS.findall(variant))
    grid = grid_name(entry.example)
    is_common = _COMMON.search(grid) and not grid.startswith("ops/")
    return (
        _FOR_THE_VERDICT.get(worst(entry), 0)
        + _FOR_DEFAULTS // (1 + unusual)
        + _FOR_A_COMMON_LAYER * bool(is_common)
        + _FOR_A_REGRESSION * bool(entry.passed_in)
        + min(_MOST_FOR_BREADTH, 2 * len(runners(entry)))
    )


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    """Bugs come first, and what a release has fixed comes last."""
    return sorted(entries, key=lambda e: (bool(e.fixed_in), e.status != "bug", -score(e), e.id))


def ranks(entries: Iterable[Entry]) -> dict[str, int]:
    return {entry.id: rank for rank, entry in enumerate(ranked(entries), 1)}
