"""Names the Keras functions that a cause's cells run, and that the cells which pass do not."""

import functools
import itertools
import math
from collections.abc import Collection, Iterable, Sequence

from ..judge.causes import Cause
from ..paths import Role, reference_of, role_of
from ..records.verdicts import Finding, Result
from . import function_map
from .function_map import FunctionMap
from .keras_source import KerasSource
from .reach import BackendMaps

_SHOWN = 3
# A mapped cell that was not run is taken to pass, but counts this little beside one that did.
_UNRUN_WEIGHT = 0.02
# What a function is for, by its name. Few cells tell these apart, since most run them all.
_INFERRING = ("compute_output_shape", "compute_output_spec", "_output_shape")
_PLUMBING = ("__init__", "build", "get_config", "from_config")


class Suspects:
    def __init__(self, source: KerasSource, edited: Collection[str] = ()) -> None:
        self._source, self._edited = source, edited

    def of_cause(self, cause: Cause, others: Iterable[Result]) -> list[str]:
        example, finding = cause.example
        return self.of([example, *(result for result, _ in cause.own)], finding, others)

    def places(self, functions: Iterable[str]) -> list[str]:
        """The places of these functions, if they are still there."""
        return list(itertools.islice(filter(None, map(self._source.place, functions)), _SHOWN))

    def of(
        self, failing: Sequence[Result], finding: Finding, others: Iterable[Result]
    ) -> list[str]:
        """Best first, each with its file and line. Edited functions come before all others."""
        scores = _by_the_map(failing, finding, others)
        known = BackendMaps(failing[0].backend, function_map.built_in(), self._source)
        if not (known.own and scores):  # No map can clear the edited code.
            unseen = (f for f in self._edited if not (scores and known.is_run(f)))
            scores = dict.fromkeys((f for f in unseen if not known.is_foreign(f)), 0.0) | scores
        ranked = sorted(scores, key=lambda f: (f not in self._edited, -scores[f], f))
        return self.places(ranked)


def _by_the_map(
    failing: Sequence[Result], finding: Finding, others: Iterable[Result]
) -> dict[str, float]:
    """Empty if no map has any of the failing cells."""
    maps = function_map.built_in()
    backend = failing[0].backend
    failing = [result for result in failing if result.backend == backend]
    name = next((n for n in (backend, *maps) if n in maps and _bits(n, failing)), None)
    if name is None:
        return {}
    failed = _bits(name, failing)
    # A cell that copies a wrong reference passes, though it runs the fault.
    passing = [r for r in others if r.verdict == "pass" and not r.copies]
    passing = [r for r in passing if r.backend == backend]
    if finding.verdict == "wrong_inference":  # The other paths infer too, and do not look.
        passing = [result for result in passing if result.path == failing[0].path]
    scores = _scores(maps[name], failed, _bits(name, passing) & ~failed, finding)
    return {
        function.replace(f"backend/{name}/", f"backend/{backend}/"): score
        for function, score in scores.items()
    }


def _scores(found: FunctionMap, failed: int, passed: int, finding: Finding) -> dict[str, float]:
    """Ochiai's coefficient: high for a function that the failing cells run, and few others."""
    raised_in = {_frame(line) for line in finding.traceback.splitlines()}
    scores = {}
    for function in found.functions:
        bits = found.bits(function)
        if fails := (bits & failed).bit_count():
            passes = (bits & passed).bit_count()
            runs = fails + passes + _UNRUN_WEIGHT * (bits.bit_count() - fails - passes)
            file, _, name = function.partition(":")
            weight = 2.0 if (file, name.rpartition(".")[2]) in raised_in else 1.0
            if name.endswith(_INFERRING):
                weight *= 2.0 if finding.verdict == "wrong_inference" else 0.5
            elif name.endswith(_PLUMBING):
                weight *= 0.7
            scores[function] = weight * fails / math.sqrt(failed.bit_count() * runs)
    return scores


def _frame(line: str) -> tuple[str, str]:
    """From `keras/src/ops/nn.py:12 conv`."""
    return line.partition("keras/src/")[2].partition(":")[0], line.rpartition(" ")[2]


def _bits(backend: str, results: Iterable[Result]) -> int:
    columns = _columns(backend)
    # A case is traced once for the paths that only build and call its model.
    paths = (
        (r.case, reference_of(backend).path if role_of(r.runner) is Role.INFERENCE else r.path)
        for r in results
    )
    found = {columns.get(cell) for cell in paths}
    return sum(1 << column for column in found if column is not None)


@functools.cache
def _columns(backend: str) -> dict[tuple[str, str], int]:
    return {cell: column for column, cell in enumerate(function_map.built_in()[backend].cells)}
