"""Ops feed layers that need static sizes, which a tracer must not have lost on the way."""

import math
from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from conformance import Tensor, case


def results(f: Any, x: Any, group: str) -> list[Any]:
    """`f` is `keras.ops` or NumPy, which agree on these."""
    if group == "wrapping":
        return [f.tile(x, (1, 2, 1)), f.roll(x, 1, axis=2)]
    if group == "taking":
        return [f.take(x, np.array([2, 0], "int32"), axis=axis) for axis in (1, 2)]
    return [
        *(f.pad(x, [(0, 0), (1, 2), (0, 1)]), f.repeat(x, 2, axis=1), f.stack([x, -x], axis=2)),
        *(f.flip(x, axis=1), f.reshape(x, (-1, 2, 6)), f.moveaxis(x, 1, 2), f.expand_dims(x, 1)),
        *(f.split(x, 2, axis=2)[1], x[:, 1:, ::2]),
        *(f.where(x > 0, x, x[:, :1]), f.mean(x, axis=1, keepdims=True), f.cumsum(x, axis=1)),
        *(f.einsum("bij,bkj->bik", x, x), f.matmul(f.swapaxes(x, 1, 2), x)),
    ]


class Numbered(layers.Layer):
    """Flattens, and weighs each element by its place. It reads the sizes in every call."""

    def call(self, x: Any) -> Any:
        size = math.prod(map(int, x.shape[1:]))
        return ops.reshape(x, (-1, size)) * ops.cast(np.linspace(1, 2, size), x.dtype)


def _formula(x: np.ndarray, weights: Any, group: str) -> Any:
    rows = [each.reshape(len(x), -1) for each in results(np, x, group)]
    numbered = [row * np.linspace(1, 2, row.shape[1]) for row in rows]
    return np.concatenate(numbered, -1) @ weights[0] + weights[1]


@case(
    x=Tensor("batch", 3, 4),
    # Most ops share the first case, since only that reaches every exporter in the standard tier.
    vary={"group": ["most", "wrapping", "taking"]},
    illegal=lambda variant: bool(variant),
    formula=_formula,
)
def op_then_static_layer(x: KerasTensor, group: str) -> KerasTensor:
    rows = [Numbered()(each) for each in results(ops, x, group)]
    return layers.Dense(3)(layers.Concatenate()(rows))
