"""Fits a condition to the cells that pass and fail, as the draft of a ledger entry's `when`.

It separates the cells of one run, and need not be the reason why they fail. What a reader is told
comes from `tested_conditions.py`.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..cases import variants
from ..cases.case_info import CaseInfo
from ..ledger import when as ledger_when

# The sizes are `None` if the cell failed before any call.
CaseAtSizes = tuple[CaseInfo, dict[str, int] | None]
Row = dict[str, Any]  # What a `when` can name, for one case at one set of sizes.
Holds = Callable[[Row], bool]
_MOST_TERMS = 6


@dataclass(frozen=True)
class Test:
    expression: str  # The test as the `when` of a ledger entry.
    on_sizes: bool = False


class Condition:
    """Sets of rows are held as the bits of an integer, with the failures first."""

    def __init__(self, rows: Sequence[Row], failed: int, tests: Mapping[Test, Holds]) -> None:
        self._rows, self._tests, self._failures = rows, tests, (1 << failed) - 1
        passes = (1 << len(rows)) - 1 - self._failures
        shared = (test for test, holds in tests.items() if all(map(holds, rows[:failed])))
        # Each of the `needed` tests is true of every failure.
        self.needed, self._passes = _conjunction(self._truth(shared), passes, self._failures)

    def _truth(self, tests: Iterable[Test]) -> dict[Test, int]:
        return {
            test: sum(1 << index for index, row in enumerate(self._rows) if self._tests[test](row))
            for test in tests
        }

    @functools.cached_property
    def _alternatives(self) -> list[list[Test]]:
        """Every failure meets all tests of one list, and no pass that meets `needed` does.

        They take most of the time, and grouping has no use for them.
        """
        truth, failures = self._truth(self._tests if self._passes else []), self._failures
        found: list[list[Test]] = []
        while self._passes and failures and len(found) < _MOST_TERMS:
            seed = failures & -failures
            candidates = {test: rows for test, rows in truth.items() if rows & seed}
            term, left = _conjunction(candidates, self._passes, failures)
            if left:
                break
            found.append(term)
            failures &= ~functools.reduce(int.__and__, (truth[test] for test in term))
        return [] if failures else found

    @property
    def exact(self) -> bool:
        """Whether no passing cell meets the condition."""
        return not self._passes or bool(self._alternatives)

    @property
    def expression(self) -> str:
        parts = [test.expression for test in self.needed]
        either = " or ".join(
            " and ".join(t.expression for t in each) for each in self._alternatives
        )
        return " and ".join([*parts, f"({either})"] if either and parts else parts or [either])


def learn(failing: Sequence[CaseAtSizes], passing: Sequence[CaseAtSizes]) -> Condition:
    """Finds a condition that the failures meet and the passes do not.

    It keeps adding the test that rules out the most passes.
    """
    rows = [ledger_when.names(case, sizes) for case, sizes in [*failing, *passing]]
    return Condition(rows, len(failing), dict(_tests(failing, rows)))


def _conjunction(truth: Mapping[Test, int], passes: int, failures: int) -> tuple[list[Test], int]:
    chosen: list[Test] = []
    start = passes
    while useful := [test for test in truth if passes & ~truth[test]]:
        gains = {
            test: (failures & truth[test]).bit_count() * (passes & ~truth[test]).bit_count()
            for test in useful
        }
        chosen.append(best := max(useful, key=gains.__getitem__))
        passes, failures = passes & truth[best], failures & truth[best]
    for test in list(chosen):  # A later test may have made an earlier one needless.
        others = (truth[other] for other in chosen if other is not test)
        if functools.reduce(int.__and__, others, start) == passes:
            chosen.remove(test)
    return chosen, passes


def _tests(failing: Sequence[CaseAtSizes], rows: Sequence[Row]) -> Iterator[tuple[Test, Holds]]:
    """Yields the candidate tests. The simplest come first, since the first of equals wins."""

    def of(name: str, check: Callable[[Any], bool]) -> Callable[[dict[str, Any]], bool]:
        return lambda row: check(row.get(name))

    for name in dict.fromkeys(name for case, _ in failing for name in case.args):
        values = list({repr(row.get(name)): row.get(name) for row in rows}.values())
        for test, check in _argument_tests(name, values):
            yield test, of(name, check)
    groups = [
        *((name,) for name in variants.NAMES),
        ("float16", "mixed_float16"),
        ("bfloat16", "mixed_bfloat16"),
        *(variants.AXES[axis] for axis in ("policy", "layout", "mask", "dims")),
    ]
    for names in groups:
        has = (
            f"{names[0]!r} in variant" if len(names) == 1 else f"any(v in {names} for v in variant)"
        )
        yield Test(has), of("variant", functools.partial(_shares, names, True))
        yield Test(f"not {has}"), of("variant", functools.partial(_shares, names, False))
    if all(sizes for _, sizes in failing):
        yield from ((Test(text, on_sizes=True), holds) for text, holds in _SIZE_TESTS.items())


def _shares(names: tuple[str, ...], wanted: bool, variant: tuple[str, ...]) -> bool:
    return any(name in names for name in variant) == wanted


def _argument_tests(name: str, values: list[Any]) -> Iterator[tuple[Test, Callable[[Any], bool]]]:
    largest, smallest = ledger_when.FUNCTIONS["largest"], ledger_when.FUNCTIONS["smallest"]
    if any(map(ledger_when.numbers, values)) and len(values) > 2:
        yield Test(f"largest({name}) > 1"), lambda value: largest(value) > 1
        yield Test(f"smallest({name}) < 0"), lambda value: smallest(value) < 0
    for value in values:
        yield Test(f"{name} == {value!r}"), functools.partial(_equal, value, True)
    for value in values:
        yield Test(f"{name} != {value!r}"), functools.partial(_equal, value, False)


def _equal(value: Any, wanted: bool, other: Any) -> bool:
    return bool(value == other) == wanted


_SIZE_TESTS: dict[str, Callable[[dict[str, Any]], bool]] = {
    "any(s % 2 == 0 for s in sizes)": lambda row: any(s % 2 == 0 for s in row["sizes"]),
    "any(s % 2 == 1 for s in sizes)": lambda row: any(s % 2 for s in row["sizes"]),
    "not traced": lambda row: not row["traced"],
    "1 in sizes": lambda row: 1 in row["sizes"],
    "1 not in sizes": lambda row: 1 not in row["sizes"],
    "batch == 1": lambda row: row.get("batch") == 1,
    "batch != 1": lambda row: row.get("batch") != 1,
    "(batch or 0) > 2": lambda row: row.get("batch", 0) > 2,
}
