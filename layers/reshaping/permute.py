"""Reorders the axes after the batch."""

from typing import Any

from keras import KerasTensor, layers

from conformance import Tensor, case


@case(
    x=lambda dims: Tensor("batch", *["steps", "width", "depth"][: len(dims) - 1], 4),
    vary={"dims": [(2, 1), (1, 2), (3, 1, 2), [2, 4, 1, 3]]},
    formula=lambda x, dims: x.transpose(0, *dims),
    only_moves=True,
)
def permute(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Permute(**args)(x)
