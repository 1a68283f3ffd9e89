"""Orders causes by the harm that they do. docs/ledger.md states the rule."""

import re
from collections.abc import Iterable

from ..cases import variants
from ..cases.ids import grid_name, matches
from ..environment import BACKENDS
from ..paths import all_paths
from ..records.verdicts import SILENT, WORST_FIRST, WRONG_OUTPUTS, Verdict
from .entries import Entry, names_runner

# What nearly every model is made of.
_COMMON = re.compile(
    r"/(dense|conv[12]d|(max|average|global_average)_pooling[12]d|(batch|layer)_normalization"
    r"|normalization|embedding|dropout|lstm|gru|bidirectional|time_distributed|multi_head_attention"
    r"|flatten|reshape|concatenate|add|rescaling|resizing|random_(flip|crop|rotation))$"
)
# What users' own layers are made of.
_COMMON_OPS = re.compile(
    r"(ops|sized)/(add|subtract|multiply|divide|floor_divide|mod|power|matmul|einsum|sum|mean|max"
    r"|min|where|take|take_along_axis|top_k|argmax|reshape|transpose|concatenate|stack|split|tile"
    r"|repeat|pad|slice|get_item|arange|cast|clip|softmax|one_hot|cond|resize)$"
)
_FOR_WRONG_OUTPUTS, _FOR_ANY_OTHER_FAULT = 40, 10
_FOR_A_COMMON_LAYER, _FOR_A_COMMON_OP, _FOR_DEFAULTS, _FOR_A_MAIN_RUNNER = 25, 20, 20, 10
_FOR_A_REGRESSION, _MOST_FOR_BREADTH = 5, 10
_RARE = re.compile("|".join(["float16|float64|int32|int8|complex|channels_first", *variants.HARD]))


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
    """The harm that it does: how wrong the result is, and how many users get there."""
    grid = grid_name(entry.example)
    choices = entry.example.removeprefix(grid)
    unusual = choices.count("=") + entry.runner.count("=") + 2 * len(_RARE.findall(choices))
    is_common = _COMMON.search(grid) and not grid.startswith(("ops/", "sized/"))
    misleads = worst(entry) in WRONG_OUTPUTS and not entry.slight
    shown_on = runners(entry)
    return (
        (_FOR_WRONG_OUTPUTS if misleads else _FOR_ANY_OTHER_FAULT)
        + _FOR_A_COMMON_LAYER * bool(is_common)
        + _FOR_A_COMMON_OP * bool(_COMMON_OPS.match(grid))
        + _FOR_DEFAULTS // (1 + unusual)
        + _FOR_A_MAIN_RUNNER * any(_is_main(backend, path) for backend, path in shown_on)
        + _FOR_A_REGRESSION * bool(entry.passed_in)
        + min(_MOST_FOR_BREADTH, 2 * len(shown_on))
    )


def _is_main(backend: str, path: str) -> bool:
    """Keras itself or a format of `model.export`, on a backend that users train with."""
    is_keras = all_paths()[path].is_keras or all_paths()[path].shipped
    return is_keras and backend in ("jax", "tensorflow", "torch")


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    """Bugs come first, and what a release has fixed comes last."""
    return sorted(entries, key=lambda e: (bool(e.fixed_in), e.status != "bug", -score(e), e.id))


def ranks(entries: Iterable[Entry]) -> dict[str, int]:
    return {entry.id: rank for rank, entry in enumerate(ranked(entries), 1)}
