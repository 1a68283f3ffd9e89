"""The sizes at which a case runs. They depend on its inputs alone: not on the seed or the tier."""

import functools
from collections.abc import Iterable, Set

from .tensors import BATCH, Dim, Tensor, merge_dims

# Exporters trace at the first batch size. A batch of 3 is the least with a fully masked row.
_BATCHES = (2, 1, 3, 5)
_TRACED, _SMALLEST, _EVEN, _MIXED = range(4)


def choose_sizes(tensors: list[Tensor]) -> list[dict[str, int]]:
    """Chooses four rows of sizes: odd, the smallest, even, and larger with mixed parity.

    Exporters trace at the first. As far as the limits allow, a size differs from the others in its
    row and from the static axes, so that swapped axes show. A dimension's sizes also leave
    different remainders by 3, so that a fault of strides shows.
    """
    static = frozenset(axis for t in tensors for axis in t.axes if isinstance(axis, int))
    return list(map(dict, _rows(tuple(merge_dims(tensors).values()), static)))


@functools.cache  # Thousands of cases have the same axes.
def _rows(named: tuple[Dim, ...], static: frozenset[int]) -> list[dict[str, int]]:
    dims = {dim.name: dim for dim in named}
    rows: list[dict[str, int]] = [{} for _ in _BATCHES]
    # The batch chooses first, so that it stays small.
    order = sorted(dims.values(), key=lambda dim: dim.name != BATCH)
    for position, dim in enumerate(order, start=int(BATCH not in dims)):
        used = [dim.smallest]
        for kind, row in enumerate(rows):
            taken = static | set(row.values())
            if kind == _SMALLEST:
                row[dim.name] = dim.smallest
                continue
            if dim.name == BATCH:
                row[dim.name] = _best(dim, _BATCHES[kind], None, taken, used)
            else:
                parity = {_TRACED: 1, _EVEN: 0, _MIXED: position % 2}[kind]
                start = dim.smallest + (5 if kind == _MIXED else 2)
                row[dim.name] = _best(dim, start, parity, taken, used)
            used.append(row[dim.name])
    return distinct({name: row[name] for name in dims} for row in rows)


def distinct(rows: Iterable[dict[str, int]]) -> list[dict[str, int]]:
    return list({tuple(sorted(row.items())): row for row in rows}.values())


def _best(dim: Dim, start: int, parity: int | None, taken: Set[int], used: list[int]) -> int:
    near = range(dim.smallest, start + 12 * dim.multiple, dim.multiple)

    def flaws(size: int) -> tuple[bool | int, ...]:
        remainders = {earlier % 3 for earlier in used}
        return (
            size == 1,
            size in used,
            parity is not None and size // dim.multiple % 2 != parity,
            size in taken,
            size < start,
            parity is not None and len(remainders) < 3 and size % 3 in remainders,
            abs(size - start),
        )

    return min(filter(dim.allows, near), key=flaws)
