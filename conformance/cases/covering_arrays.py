"""Covering arrays: few rows that together hold every wanted combination of values."""

import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

Row = tuple[int, ...]
Combination = tuple[tuple[int, int], ...]  # (column, value) pairs

_GREEDY_TRIES = 4
_RANDOM_TRIES = 200


def combinations(widths: Sequence[int], groups: Iterable[Sequence[int]]) -> set[Combination]:
    """Every choice of values, for each group of columns."""
    return {
        tuple(zip(sorted(group), values, strict=True))
        for group in groups
        for values in itertools.product(*(range(widths[column]) for column in sorted(group)))
    }


def holds(row: Sequence[int | None], combination: Combination) -> bool:
    for column, value in combination:  # noqa: SIM110  (`all` takes three times as long)
        if row[column] != value:
            return False
    return True


def cover(
    widths: Sequence[int],
    wanted: set[Combination],
    legal: Callable[[Row], bool],
    done: Iterable[Row] = (),
) -> list[Row]:
    """Returns legal rows that hold the wanted combinations which no row of `done` holds.

    The search is greedy, and gives the same rows on every machine.
    """
    for row in done:
        wanted = {combination for combination in wanted if not holds(row, combination)}
    rng = random.Random(0)
    rows = []
    while wanted:
        start = min(wanted, key=lambda combination: (-len(combination), combination))
        plain = next(filter(legal, _completions(widths, start, rng)), None)
        if plain is None:  # Only illegal rows hold it.
            wanted = wanted - {start}
            continue
        by_value = defaultdict(list)
        for combination in wanted:
            for pair in combination:
                by_value[pair].append(combination)
        tries = [_improve(widths, plain, start, by_value, legal, rng) for _ in range(_GREEDY_TRIES)]
        left = {row: {c for c in wanted if not holds(row, c)} for row in tries}
        rows.append(min(left, key=lambda row: len(left[row])))
        wanted = left[rows[-1]]
    return rows


def _completions(widths: Sequence[int], start: Combination, rng: random.Random) -> Iterator[Row]:
    """Yields rows that hold `start`, beginning with those that change the fewest first values."""
    fixed = dict(start)
    changes = [(c, v) for c, width in enumerate(widths) if c not in fixed for v in range(1, width)]
    for count in range(3):
        for changed in itertools.combinations(changes, count):
            values = dict(changed) | fixed
            yield tuple(values.get(column, 0) for column in range(len(widths)))
    for _ in range(_RANDOM_TRIES if len(changes) > 2 else 0):
        yield tuple(fixed.get(c, int(rng.random() * width)) for c, width in enumerate(widths))


def _improve(
    widths: Sequence[int],
    plain: Row,
    start: Combination,
    by_value: dict[tuple[int, int], list[Combination]],
    legal: Callable[[Row], bool],
    rng: random.Random,
) -> Row:
    """Settles one column after another on the legal value that covers the most."""
    settled: list[int | None] = [dict(start).get(column) for column in range(len(widths))]
    row = plain
    for column in sorted(range(len(widths)), key=lambda _: rng.random()):
        if settled[column] is not None:
            continue
        gains = {}
        for value in range(widths[column]):
            settled[column] = value
            still_open = by_value.get((column, value), [])
            gains[value] = (sum(holds(settled, c) for c in still_open), len(still_open))
        for value in sorted(gains, key=gains.__getitem__, reverse=True):
            if legal(changed := (*row[:column], value, *row[column + 1 :])):
                row, settled[column] = changed, value
                break
    return row
