"""Each form of `Lambda`'s function, output shape and mask, as made and from its config."""

from typing import Any

import keras
import numpy as np

from conformance import Lazy, Tensor
from conformance.cases.grid import Table, routine

from ..every_layer._probe import Probe


def tail(x: Any, mask: Any = None) -> Any:
    return keras.ops.where(mask[..., None], x[..., 1:], -1.0) if mask is not None else x[..., 1:]


def narrower(shape: Any) -> Any:
    return (*shape[:-1], shape[-1] - 1)


def inverted(inputs: Any, mask: Any) -> Any:
    return keras.ops.logical_not(mask)


def applied(x: Any, kept: Any, copied: bool, **args: Any) -> Any:
    layer = keras.layers.Lambda(tail, **args)
    if copied:
        named = {each.__name__: each for each in (tail, narrower, inverted)}
        with keras.saving.custom_object_scope(named):
            layer = keras.layers.Lambda.from_config(layer.get_config(), safe_mode=False)
    output = layer(keras.layers.Masking()(x * kept[..., None]))
    return [output, Probe()(output), np.array(layer.compute_output_shape(x.shape))]


def _applied(x: Any, kept: Any, mask: Any) -> Any:
    handed_on = (~kept).astype("int32") if mask else np.full(len(x), -1, "int32")
    return [np.where(kept[..., None], x[..., 1:], -1), handed_on, np.array(narrower(x.shape))]


CASES = Table(
    [
        routine(
            applied,
            "lambda_forms",
            {"x": Tensor(3, 5, 4), "kept": Tensor(3, 5, dtype="bool")},
            vary={
                "output_shape": [
                    None,
                    (5, 3),
                    Lazy("named", lambda: narrower),
                    Lazy("lambda", lambda: lambda shape: (*shape[:-1], 3)),
                ],
                "mask": [
                    None,
                    Lazy("named", lambda: inverted),
                    Lazy("lambda", lambda: lambda inputs, mask: ~mask),
                ],
                "copied": [False, True],
            },
            together=[("output_shape", "mask", "copied")],
            formula=_applied,
            about=["Lambda"],
            differentiable=False,
        )
    ]
)
