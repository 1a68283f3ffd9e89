"""A product with a kernel, as an einsum equation states it."""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case, values

from .._activations import ACTIVATIONS
from ._family import LORA, adapted, alpha_without_rank


class Form(NamedTuple):
    axes: tuple[str | int, ...]  # Of the input, after the batch.
    equation: str
    output_shape: Any
    bias_axes: str
    bias_shape: tuple[int, ...]  # As it broadcasts against the output.


FORMS = {
    "sequence": Form(("steps", 4), "abc,cd->abd", (None, 5), "d", (5,)),
    "matrix": Form((4,), "ab,bc->ac", 5, "c", (5,)),
    "leading_ellipsis": Form(("steps", "width", 4), "...x,xy->...y", 5, "y", (5,)),
    "trailing_ellipsis": Form((4, "steps"), "ab...,bc->ac...", 5, "c", (5, 1)),
    "split_heads": Form(("steps", 4), "abc,cde->abde", (None, 3, 5), "de", (3, 5)),
    "merge_heads": Form(("steps", 3, 4), "abcd,cde->abe", (None, 5), "e", (5,)),
    "per_step_transposed": Form((3, 4), "abc,dbc->adb", (5, 3), "d", (5, 1)),
}


def formula(x: np.ndarray, weights: list[np.ndarray], form: str, **args: Any) -> np.ndarray:
    y = np.einsum(FORMS[form].equation, x, adapted(weights, args["lora_rank"], args["lora_alpha"]))
    bias = weights[1].reshape(FORMS[form].bias_shape) if args["biased"] else 0
    return ACTIVATIONS[args["activation"]](y + bias)


@case(
    x=lambda form: Tensor("batch", *FORMS[form].axes, values=values.uniform(-2, 2)),
    vary={"form": list(FORMS), "biased": [True, False], "activation": [None, "relu"], **LORA},
    illegal=alpha_without_rank,
    formula=formula,
)
def einsum_dense(x: KerasTensor, form: str, biased: bool, **args: Any) -> KerasTensor:
    _, equation, output_shape, bias_axes, _ = FORMS[form]
    bias = bias_axes if biased else None
    return layers.EinsumDense(equation, output_shape, bias_axes=bias, **args)(x)
