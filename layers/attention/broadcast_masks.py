"""An `attention_mask` of each type, which broadcasts in each position."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from ._family import softmax_over, visible

# The batch, the heads, the targets and the sources. All differ, so that no axis fits another.
_SIZES = {"b": 3, "h": 2, "t": 4, "s": 5, "1": 1}
_SMALL = values.normal(0, 0.5)


def _allowed(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Every target may see the first source. Keras documents no value for one that sees none."""
    return (rng.random(shape) < 0.5) | (np.arange(shape[-1]) == 0)


def masked(x: Any, mask: Any, kernels: Any, layer: str, axes: str, dtype: str, **args: Any) -> Any:
    sizes = (2, 3) if layer == "MultiHeadAttention" else (3, 2, 2)
    made = getattr(keras.layers, layer)(*sizes, use_bias=False)
    made.build(x[0].shape, x[1].shape)
    made.set_weights(kernels)
    return made(*x, attention_mask=mask.astype(dtype), **args)


def _masked(x: Any, mask: Any, kernels: Any, **args: Any) -> Any:
    queries, keys, contents = map(np.tensordot, [*x, x[1]], kernels, [1] * 3)
    allowed = (mask[:, None] if mask.ndim == 3 else mask) & visible(4, 5, args["use_causal_mask"])
    shares = softmax_over(np.einsum("bthd,bshd->bhts", queries, keys) / np.sqrt(3), allowed)
    output = np.einsum("bhts,bshd,hdf->btf", shares, contents, kernels[3])
    return (output, shares) if args["return_attention_scores"] else output


CASES = Table(
    [
        routine(
            masked,
            "broadcast_mask",
            {
                "x": [Tensor(3, 4, 6), Tensor(3, 5, 6)],
                "mask": lambda axes: Tensor(
                    *(_SIZES[axis] for axis in axes), dtype="bool", values=_allowed
                ),
                "kernels": [*[Tensor(6, 2, 3, values=_SMALL)] * 3, Tensor(2, 3, 6, values=_SMALL)],
            },
            vary={
                "layer": ["MultiHeadAttention", "GroupQueryAttention"],
                "axes": ["bts", "1ts", "b1s", "11s", "ts", "1s", "bhts", "b1ts", "1hts", "b11s"],
                "dtype": ["bool", "int32", "float32"],
                "return_attention_scores": [False, True],
                "use_causal_mask": [False, True],
            },
            together=[("layer", "axes", "return_attention_scores")],
            formula=_masked,
            about=lambda layer: [layer],
            differentiable=False,
        )
    ]
)
