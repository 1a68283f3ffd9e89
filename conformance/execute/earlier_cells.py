"""Finds which of the cells that a worker ran before are needed for a failure."""

from collections.abc import Callable, Sequence

from ..records.observation import CellName

Cells = tuple[CellName, ...]
_MOST_TRIALS = 30
_GROWTH = 8


def fewest(history: Sequence[CellName], fails_after: Callable[[Cells], bool]) -> Cells:
    """Empty if even the whole history, oldest first, does not bring the failure back."""
    length = 1
    while history and not fails_after(tuple(history[-length:])):
        if length >= len(history):
            return ()
        length *= _GROWTH
    trials = iter(range(_MOST_TRIALS))

    def fails(cells: Cells) -> bool:
        return next(trials, None) is not None and fails_after(cells)

    def narrow(head: Cells, middle: Cells, tail: Cells) -> Cells:
        if len(middle) <= 1:
            return middle
        left, right = middle[: len(middle) // 2], middle[len(middle) // 2 :]
        for half in (right, left):
            if fails(head + half + tail):
                return narrow(head, half, tail)
        left = narrow(head, left, right + tail)
        return left + narrow(head + left, right, tail)

    return narrow((), tuple(history[-length:]), ())
