"""The ways in which a model is put together: shared, nested, Sequential, subclassed, custom."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from conformance import Tensor, case

STEPS = Tensor("batch", "steps", 4)
BODIES = {"body": ["dense", "lstm", "gru", "strided_conv", "attention"]}


def make_body(body: str) -> Any:
    if body in ("lstm", "gru"):
        # The orthogonal initializer has cases of its own, and its values would be replaced.
        kind = layers.LSTM if body == "lstm" else layers.GRU
        return kind(3, return_sequences=body == "gru", recurrent_initializer="zeros")
    if body == "strided_conv":
        return layers.Conv1D(3, 3, strides=2, padding="same")
    return layers.MultiHeadAttention(2, 3) if body == "attention" else layers.Dense(3, "tanh")


def apply(layer: Any, x: Any) -> Any:
    return layer(x, x) if isinstance(layer, layers.MultiHeadAttention) else layer(x)


@case(
    x=STEPS,
    y=Tensor("batch", "others", 4),
    formula=lambda x, y, weights: [(x @ weights[0]) @ weights[0], y @ weights[0]],
)
def shared_layer(x: KerasTensor, y: KerasTensor) -> Any:
    shared = layers.Dense(4, use_bias=False)
    return [shared(shared(x)), shared(y)]


@case(
    x=STEPS,
    vary=BODIES,
    masking=True,
    # A convolution is documented to drop the mask.
    illegal=lambda body, variant: body == "strided_conv" and "mask_consumed" in variant,
)
def nested_model(x: KerasTensor, body: str) -> KerasTensor:
    inner = keras.Input((None, 4))
    block = keras.Model(inner, apply(make_body(body), inner))
    return keras.Sequential([layers.Dense(5), layers.Dense(2)])(block(x))


@case(x=STEPS, vary={"body": BODIES["body"][:-1]})
def sequential_model(x: KerasTensor, body: str) -> Any:
    # The input has a name, which each reload and export is then required to keep.
    start = keras.Input((None, 4), name=x.name)
    return keras.Sequential([start, make_body(body), layers.Dense(2)])


class Subclassed(keras.Model):
    def __init__(self, body: str, **options: Any) -> None:
        super().__init__(**options)
        self.kind, self.body, self.head = body, make_body(body), layers.Dense(2)

    def call(self, x: Any) -> Any:
        return self.head(apply(self.body, x))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "body": self.kind}


@case(x=STEPS, vary=BODIES)
def subclassed_model(x: KerasTensor, body: str) -> Any:
    """Its layers are built at the sizes of the first call, and never see a `None`."""
    return Subclassed(body)


@case(x=Tensor("batch", 4), illegal=lambda variant: bool(variant))
def subclassed_rows(x: KerasTensor) -> Any:
    """Only the batch varies, so `model.export` can work out the signature by itself."""
    return Subclassed("dense")


class Gate(layers.Layer):
    def build(self, shape: Any) -> None:
        self.kernel = self.add_weight(shape=(shape[-1], shape[-1]), name="kernel")
        self.bias = self.add_weight(shape=(shape[-1],), name="bias")

    def call(self, x: Any) -> Any:
        return x * ops.sigmoid(ops.matmul(x, self.kernel) + self.bias)


@case(
    x=STEPS,
    formula=lambda x, weights: x / (1 + np.exp(-x @ weights[0] - weights[1])),
    standalone=True,
)
def custom_layer(x: KerasTensor) -> KerasTensor:
    return Gate()(x)


class Softer(keras.Operation):
    def call(self, x: Any) -> Any:
        return x / (1 + ops.square(x))

    def compute_output_spec(self, x: KerasTensor) -> KerasTensor:
        return KerasTensor(x.shape, x.dtype)


@case(x=STEPS, formula=lambda x: x / (1 + x**2))
def custom_op(x: KerasTensor) -> KerasTensor:
    return Softer()(x)


class Table(layers.Layer):
    def call(self, x: Any) -> Any:
        return x + ops.cast(ops.convert_to_tensor([0.5, -1.0, 2.0, 4.0]), x.dtype)


_ROW = np.array([0.5, -1, 2, 4], "float32")


@case(
    x=STEPS,
    vary={"held_by": ["graph", "layer", "scalar"]},
    formula=lambda x, held_by: x + (0.25 if held_by == "scalar" else _ROW),
)
def constant(x: KerasTensor, held_by: str) -> KerasTensor:
    if held_by == "layer":
        return Table()(x)
    return x + (0.25 if held_by == "scalar" else _ROW)
