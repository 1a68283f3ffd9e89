"""Small quantized models. Unlike a routine, these go through every exporter."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case, values

from ._rounding import RULES, off_ties

# No value is near a tie of int4 or of the ternary rule, even in 16 bits.
KERNEL = [
    [0.125, 0.875, -0.125],
    [-1.375, -0.125, 0.125],
    [1.125, -1.125, 1.375],
    [1.125, -1.625, 1.125],
    [0.625, 1.375, -0.875],
]
_INPUTS: dict[str, Any] = {
    "x": Tensor("batch", "steps", 5, values=off_ties),
    "tokens": Tensor("batch", "steps", dtype="int32", values=values.integers(0, 5)),
}


def side_by_side(x: KerasTensor, tokens: KerasTensor, **how: Any) -> list[KerasTensor]:
    dense = layers.Dense(3, use_bias=False)
    calls = [
        (dense, x),
        (layers.EinsumDense("abc,cd->abd", (None, 3)), x),
        (layers.Embedding(5, 3), tokens),
    ]
    for layer, given in calls:
        layer.build(given.shape)
        layer.set_weights([np.array(KERNEL, "float32")])
        if layer is dense or how.get("mode") != "ternary":
            layer.quantize(**how)
    return [layer(given) for layer, given in calls]


def _formula(x: np.ndarray, tokens: np.ndarray, scheme: str = "int8") -> list[np.ndarray]:
    """Only `Dense` has the ternary mode."""
    kernel, rule = np.array(KERNEL), RULES[scheme]
    other = RULES["unquantized"] if scheme == "ternary" else rule
    products = [each.inputs(x, (2,)) @ each.weights(kernel, (0,)) for each in (rule, other)]
    return [*products, other.weights(kernel, (1,))[tokens]]


@case(
    **_INPUTS,
    illegal=lambda variant: bool({"float16", "mixed_float16"} & set(variant)),  # Keras refuses.
    formula=_formula,
    own_weights=True,
    differentiable=False,
)
def int8_model(x: KerasTensor, tokens: KerasTensor) -> list[KerasTensor]:
    return side_by_side(x, tokens, mode="int8")


@case(
    **_INPUTS,
    vary={"scheme": ["int4_blocks", "ternary"]},
    formula=_formula,
    own_weights=True,
    differentiable=False,
)
def packed_model(x: KerasTensor, tokens: KerasTensor, scheme: str) -> list[KerasTensor]:
    """Several codes share a byte."""
    if scheme == "ternary":
        return side_by_side(x, tokens, mode="ternary")
    return side_by_side(x, tokens, config=keras.quantizers.Int4QuantizationConfig(block_size=4))
