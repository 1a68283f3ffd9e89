"""Small models that are quantized or have LoRA. Unlike routines, they go through every exporter."""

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


_FACTORS = (np.linspace(-1, 1, 10).reshape(5, 2), np.array([[0.5, -1, 2], [1.5, 0.25, -0.5]]))


def side_by_side(
    x: KerasTensor, tokens: KerasTensor, lora: str | None = None, **how: Any
) -> list[KerasTensor]:
    """`lora` says whether it is enabled `before` or `after` the layers are quantized."""
    factors = [keras.initializers.Constant(each.tolist()) for each in _FACTORS if lora]
    dense = layers.Dense(3, use_bias=False)
    calls = [
        (dense, x),
        (layers.EinsumDense("abc,cd->abd", (None, 3)), x),
        (layers.Embedding(5, 3), tokens),
    ]
    for layer, given in calls:
        layer.build(given.shape)
        layer.set_weights([np.array(KERNEL, "float32")])
        if lora == "before":
            layer.enable_lora(2, 3, *factors)
        if how and (layer is dense or how.get("mode") != "ternary"):
            layer.quantize(**how)
        if lora == "after":
            layer.enable_lora(2, 3, *factors)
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


def _with_lora(x: np.ndarray, tokens: np.ndarray, scheme: str) -> list[np.ndarray]:
    change = 3 / 2 * _FACTORS[0] @ _FACTORS[1]
    *products, vectors = _formula(x, tokens, scheme)
    return [*(each + x @ change for each in products), vectors + change[tokens]]


@case(
    **_INPUTS,
    vary={"scheme": ["unquantized", "int8"], "lora": ["after", "before"]},
    illegal=lambda scheme, lora, variant: (
        bool(set(variant) - {"batch_only"}) or (scheme, lora) == ("unquantized", "before")
    ),
    together=[("scheme", "lora")],
    formula=_with_lora,
    own_weights=True,
    differentiable=False,
)
def lora_model(x: KerasTensor, tokens: KerasTensor, scheme: str, lora: str) -> list[KerasTensor]:
    return side_by_side(x, tokens, lora, **({"mode": scheme} if scheme == "int8" else {}))
