"""The dot product of two inputs, for each example."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case


def summed(axes: Any, ranks: tuple[int, int]) -> list[int]:
    return np.mod(axes, ranks).tolist()


def inputs(axes: Any, ranks: tuple[int, int]) -> list[Tensor]:
    free = (["batch", "steps", "width"], ["batch", "more"])
    return [
        Tensor(*names[:axis], 4, *names[axis : rank - 1])
        for names, axis, rank in zip(free, summed(axes, ranks), ranks, strict=True)
    ]


def formula(x: list[np.ndarray], axes: Any, ranks: tuple[int, int], normalize: bool) -> np.ndarray:
    last = [np.moveaxis(each, axis, -1) for each, axis in zip(x, summed(axes, ranks), strict=True)]
    if normalize:
        last = [each / np.linalg.norm(each, axis=-1, keepdims=True) for each in last]
    products = np.stack([np.inner(first, second) for first, second in zip(*last, strict=True)])
    return products[:, None] if products.ndim == 1 else products


@case(
    x=inputs,
    vary={
        "axes": [-1, 1, (1, 2), [-1, 1]],
        "ranks": [(3, 3), (2, 2), (2, 3), (4, 3)],
        "normalize": [False, True],
    },
    illegal=lambda axes, ranks: bool(np.any(np.greater_equal(axes, ranks))),
    formula=formula,
)
def dot(x: list[KerasTensor], ranks: Any, **args: Any) -> KerasTensor:
    return layers.Dot(**args)(x)
