"""A function as a layer. A saved lambda loses its globals, so these use none."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Lazy, Tensor, case, values


def formula(x: np.ndarray, arguments: str | None, training: bool) -> np.ndarray:
    return x[..., 1:] * (0.5 if arguments else 3.0) + training


@case(
    name="lambda",
    x=Tensor("batch", "steps", 4, values=values.uniform(-2, 2)),
    vary={
        "output_shape": [None, (None, 3), Lazy("function", lambda: lambda s: (*s[:-1], s[-1] - 1))],
        "mask": [None, Lazy("passed_on", lambda: lambda inputs, mask: mask)],
        "arguments": [None, Lazy("factor", lambda: {"factor": 0.5})],
    },
    formula=formula,
    masking=True,
    output_mask=lambda x_mask, mask: x_mask if mask else None,
    training=True,
)
def lambda_layer(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Lambda(
        lambda x, factor=3.0, training=None: x[..., 1:] * factor + (1.0 if training else 0.0),
        **args,
    )(x)


@case(
    x=Tensor("batch", "steps", 4),
    formula=lambda x: 3 * x[..., 1:],
    illegal=lambda variant: bool(variant),
)
def lambda_without_defaults(x: KerasTensor) -> KerasTensor:
    return layers.Lambda(lambda x: 3 * x[..., 1:])(x)
