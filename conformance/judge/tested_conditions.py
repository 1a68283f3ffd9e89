"""The conditions of a failure that a run has put to the test. No other is told to a reader.

A sample of cases changes many arguments at once, so what the failing ones share may be chance. An
argument or a variant is named only where a failing case has a twin that differs in it alone, and
passes. A kind of size is named only where a failing cell passes at sizes of no other kind.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..cases import variants
from ..cases.case_info import CaseInfo
from ..cases.tensors import BATCH
from ..ledger.when import FUNCTIONS, numbers
from ..records.verdicts import Finding, Result

_Members = Sequence[tuple[Result, Finding]]
_Sizes = dict[str, int]
_VARIANT = "@"  # Before the name of an axis of variants, to keep it apart from the arguments.
_MOST_LISTED = 3


def in_words(
    failures: _Members,
    by_grid: Mapping[tuple[str, str], Sequence[Result]],
    cases: Mapping[str, CaseInfo],
) -> str:
    """What is true of all the failures. `by_grid` has the run's results, by grid and runner."""
    on_cases = " and ".join(_on_cases(failures, by_grid, cases))
    return ", ".join(filter(None, [on_cases and f"when {on_cases}", _on_sizes(failures, cases)]))


def _factors(case: CaseInfo) -> dict[str, Any]:
    axes = {_VARIANT + axis: variants.on_axis(case.variant, axis) for axis in variants.AXES}
    return case.args | axes


def _on_cases(
    failures: _Members,
    by_grid: Mapping[tuple[str, str], Sequence[Result]],
    cases: Mapping[str, CaseInfo],
) -> Iterator[str]:
    failing = {result.case: _factors(cases[result.case]) for result, _ in failures}
    places: dict[tuple[str, str], dict[str, list[_Sizes | None]]] = {}
    for result, finding in failures:
        failed_at = places.setdefault((cases[result.case].grid, result.runner), {})
        failed_at.setdefault(result.case, []).append(finding.sizes)
    near = {r.case: _factors(cases[r.case]) for place in places for r in by_grid[place]}
    cures: dict[str, list[dict[str, Any]]] = {}
    for place, failed_at in places.items():
        for other in (each for each in by_grid[place] if each.passes and not each.copies):
            twin = near[other.case]
            for case, sizes in failed_at.items():
                changed = [name for name, value in failing[case].items() if twin[name] != value]
                if len(changed) == 1 and _passes_at(other, sizes):
                    cures.setdefault(changed[0], []).append(twin)
    for name in next(iter(failing.values())):
        if name in cures and all(name in factors for factors in failing.values()):
            bad = _values(name, failing.values())
            good = _values(name, cures[name], but=bad)
            untested = _values(name, near.values(), but=bad + good)
            yield from filter(None, [_term(name, bad, good, untested) if good else ""])


def _passes_at(result: Result, sizes: Iterable[_Sizes | None]) -> bool:
    return result.verdict == "pass" or all(each in result.passes for each in sizes)


def _values(name: str, rows: Iterable[dict[str, Any]], but: Sequence[Any] = ()) -> list[Any]:
    found = {repr(row[name]): row[name] for row in rows if name in row}
    return [value for value in found.values() if value not in but]


def _term(name: str, bad: list[Any], good: list[Any], untested: list[Any]) -> str:
    listed = " or ".join(map(str, bad))
    if name == f"{_VARIANT}dims" and None in bad:
        if "batch_only" in good and "static" not in bad:
            return "more than the batch is dynamic"
        return "a size is dynamic" * ("static" in good and "static_even" not in bad)
    if name.startswith(_VARIANT):
        # That a variant hides a fault, as small inputs may, tells nobody how to avoid it.
        return f"the variant is {listed}" * (None not in bad)
    if len(bad) > 1 and min(map(FUNCTIONS["largest"], bad)) > 1 and [1.0] in map(numbers, good):
        return f"{name} > 1"
    # To name the failing values would clear those that no twin has had.
    if untested or len(bad) > max(len(good), _MOST_LISTED):
        return f"{name} is not {' or '.join(map(str, good))}" * (len(good) <= _MOST_LISTED)
    return f"{name} is {listed}"


def _is_smallest(case: CaseInfo, sizes: _Sizes) -> bool:
    return len(case.sizes) > 2 and sizes == min(case.sizes, key=lambda row: sum(row.values()))


def _is_even(case: CaseInfo, sizes: _Sizes) -> bool:
    return any(size % 2 == 0 for name, size in sizes.items() if name != BATCH)


def _is_larger(case: CaseInfo, sizes: _Sizes) -> bool:
    return any(size > case.sizes[0].get(name, size) for name, size in sizes.items())


# Each row of sizes changes every dimension, so none of these names one. The second group is tried
# only where nothing in the first is true of all the failures.
_SIZE_TESTS: tuple[dict[str, Callable[[CaseInfo, _Sizes], bool]], ...] = (
    {
        "at the smallest sizes": _is_smallest,
        "at even sizes": _is_even,
        "at the larger sizes": _is_larger,
    },
    {
        "away from the traced sizes": lambda case, sizes: sizes != case.sizes[0],
        "above the smallest sizes": lambda case, sizes: not _is_smallest(case, sizes),
    },
)


def _on_sizes(failures: _Members, cases: Mapping[str, CaseInfo]) -> str:
    if not all(finding.sizes for _, finding in failures):
        return ""
    failing = [(cases[result.case], finding.sizes or {}) for result, finding in failures]
    passing = [(cases[result.case], sizes) for result, _ in failures for sizes in result.passes]
    for tests in _SIZE_TESTS:
        if shared := {words: t for words, t in tests.items() if all(t(*row) for row in failing)}:
            broken = [[words for words, t in shared.items() if not t(*row)] for row in passing]
            return next((words for words in shared if [words] in broken), "")
    return ""
