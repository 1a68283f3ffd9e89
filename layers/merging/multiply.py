"""Multiplies its inputs."""

import numpy as np
from keras import KerasTensor, layers

from ._family import elementwise, mask_cannot_broadcast


def illegal(second: str, count: int, variant: frozenset[str]) -> bool:
    out_of_range = variant & {"small", "large"} and variant & {"float16", "mixed_float16"}
    return bool(count == 3 and out_of_range) or mask_cannot_broadcast(second, variant)


@elementwise(np.prod, neutral=1.0, illegal=illegal)
def multiply(x: list[KerasTensor], second: str, count: int) -> KerasTensor:
    return layers.Multiply()(x)
