"""What padding, cropping and up-sampling share, whatever their rank."""

import itertools
from typing import Any

import numpy as np

from conformance import Tensor, case

from .._windows import image, per_axis, uneven

CHANNELS = 4


def _margins(rank: int) -> list[Any]:
    """One number, one for each axis, and one for each side, zeros among them."""
    if rank == 1:
        return [1, (2, 1), (0, 2), (1, 0)]
    # A slice cannot end at -0, so each choice of axes that end in a zero has code of its own.
    ends = itertools.product(*([0, end] for end in (2, 1, 1)[:rank]))
    return [
        1,
        uneven(rank, 2, 0, 1),
        ((1, 2), (0, 1), (2, 0))[:rank],
        ((0, 1), (2, 0), (0, 0))[:rank],
        *(tuple(enumerate(each, start=1)) for each in ends),
    ]


def _sides(margin: Any, rank: int) -> list[tuple[int, ...]]:
    return [per_axis(each, 2) for each in ([margin] if rank == 1 else per_axis(margin, rank))]


def zero_padding(rank: int) -> Any:
    return case(
        x=image(rank, CHANNELS),
        only_moves=True,
        vary={"padding": _margins(rank)},
        formula=lambda x, padding: np.pad(x, [(0, 0), *_sides(padding, rank), (0, 0)]),
        spatial=rank,
    )


def cropping(rank: int) -> Any:
    def x(cropping: Any) -> Tensor:
        return image(rank, CHANNELS, [sum(sides) + 1 for sides in _sides(cropping, rank)])

    def formula(x: np.ndarray, cropping: Any) -> np.ndarray:
        return x[:, *(slice(start, -end or None) for start, end in _sides(cropping, rank))]

    # The 1-D layer has no `data_format`.
    spatial = rank if rank > 1 else 0
    return case(
        x=x, vary={"cropping": _margins(rank)}, formula=formula, spatial=spatial, only_moves=True
    )


def repeated(x: np.ndarray, size: Any) -> np.ndarray:
    for axis, count in enumerate(per_axis(size, x.ndim - 2), start=1):
        x = np.repeat(x, count, axis)
    return x
