"""A transformer encoder with a padding mask."""

from typing import Any

from keras import KerasTensor, layers, ops

from conformance import Dim, Tensor, case, values

STEPS = Dim("steps", max=32)


class Positions(layers.Layer):
    supports_masking = True

    def build(self, shape: Any) -> None:
        self.table = self.add_weight(shape=(32, shape[-1]), name="embeddings")

    def call(self, x: Any) -> Any:
        return x + ops.take(self.table, ops.arange(ops.shape(x)[1]), axis=0)

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


@case(
    tokens=Tensor("batch", STEPS, dtype="int32", values=values.tokens(20)),
    kept=Tensor("batch", STEPS, dtype="bool"),
    vary={"mask_from": ["input", "embedding"]},
    sizes=[{"batch": 2, "steps": 5}, {"batch": 1, "steps": 1}, {"batch": 3, "steps": 8}],
    deep=True,
)
def transformer_encoder(tokens: KerasTensor, kept: KerasTensor, mask_from: str) -> KerasTensor:
    x = Positions()(layers.Embedding(20, 16, mask_zero=mask_from == "embedding")(tokens))
    for _ in range(2):
        attention = layers.MultiHeadAttention(2, 8)
        x = layers.Add()([x, attention(x, x, attention_mask=ops.expand_dims(kept, 1))])
        x = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.Dense(16)(layers.Dense(24, activation="relu")(x))])
        x = layers.LayerNormalization()(x)
    return layers.Dense(5)(x)
