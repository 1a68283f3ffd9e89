"""Gives each example another shape."""

from typing import Any

from keras import KerasTensor, layers

from conformance import Tensor, case


def inputs(target_shape: Any, rank: int) -> Tensor:
    inner = ["steps", "width"] if -1 in target_shape else [6, 1]
    return Tensor("batch", *inner[: rank - 2], 6)


@case(
    x=inputs,
    vary={"target_shape": [(-1, 2), (-1,), (2, -1, 3), [3, -1], (4, 9), (36,)], "rank": [3, 4]},
    formula=lambda x, target_shape: x.reshape(len(x), *target_shape),
    smoke=True,
    only_moves=True,
)
def reshape(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.Reshape(**args)(x)
