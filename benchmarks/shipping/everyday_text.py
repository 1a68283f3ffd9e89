"""The models of `everyday.py` that take text or tokens."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

register = keras.saving.register_keras_serializable("everyday")
REVIEWS = [
    "The plot was thin, but the acting was great!",
    "A dull film. I didn't like it at all",
    "Great fun for the whole family; we loved it",
    "Not the worst film of the year, but close",
]
VOCABULARY = 300


def review_classifier() -> Any:
    vectorize = layers.TextVectorization(max_tokens=40, output_sequence_length=12)
    vectorize.adapt(REVIEWS)
    text = keras.Input((1,), dtype="string", name="text")
    x = layers.Embedding(40, 8)(vectorize(text))
    x = layers.GlobalMaxPooling1D()(layers.Conv1D(16, 3, activation="relu")(x))
    return keras.Model(text, layers.Dense(1, "sigmoid")(x))


@register
class TokenAndPositionEmbedding(layers.Layer):
    def __init__(self, longest: int, width: int, **options: Any) -> None:
        super().__init__(**options)
        self.tokens = layers.Embedding(VOCABULARY, width)
        self.positions = layers.Embedding(longest, width)

    def call(self, x: Any) -> Any:
        return self.tokens(x) + self.positions(ops.arange(0, ops.shape(x)[-1], 1))


def causal_mask(batch: Any, length: Any) -> Any:
    mask = ops.cast(ops.arange(length)[:, None] >= ops.arange(length), "bool")
    return ops.tile(ops.reshape(mask, [1, length, length]), [batch, 1, 1])


@register
class TransformerBlock(layers.Layer):
    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(**options)
        self.attention = layers.MultiHeadAttention(2, width // 2)
        self.forward_net = keras.Sequential([layers.Dense(32, "relu"), layers.Dense(width)])
        self.first, self.second = layers.LayerNormalization(), layers.LayerNormalization()

    def call(self, x: Any) -> Any:
        mask = causal_mask(ops.shape(x)[0], ops.shape(x)[1])
        x = self.first(x + self.attention(x, x, attention_mask=mask))
        return self.second(x + self.forward_net(x))


def miniature_gpt() -> Any:
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    x = TransformerBlock(16)(TokenAndPositionEmbedding(128, 16)(tokens))
    return keras.Model(tokens, layers.Dense(VOCABULARY)(x))


@register
class CachedAttention(layers.Layer):
    """One step of decoding, with rotary positions and a growing cache."""

    def __init__(self, heads: int, depth: int, **options: Any) -> None:
        super().__init__(**options)
        self.heads, self.depth = heads, depth
        self.project, self.out = layers.Dense(3 * heads * depth), layers.Dense(heads * depth)

    def rotate(self, x: Any, position: Any) -> Any:
        rates = 1.0 / 10000 ** (ops.arange(0, self.depth, 2, dtype="float32") / self.depth)
        angles = ops.cast(position, "float32") * rates
        first, second = ops.split(x, 2, axis=-1)
        cos, sin = ops.cos(angles), ops.sin(angles)
        return ops.concatenate([first * cos - second * sin, first * sin + second * cos], -1)

    def call(self, x: Any, keys: Any, values: Any) -> Any:
        batch, past = ops.shape(x)[0], ops.shape(keys)[1]
        parts = ops.split(self.project(x), 3, axis=-1)
        query, key, value = (ops.reshape(p, (batch, 1, self.heads, self.depth)) for p in parts)
        keys = ops.concatenate([keys, self.rotate(key, past)], axis=1)
        values = ops.concatenate([values, value], axis=1)
        scores = ops.einsum("bqhd,bkhd->bhqk", self.rotate(query, past), keys) / self.depth**0.5
        mixed = ops.einsum("bhqk,bkhd->bqhd", ops.softmax(scores), values)
        return self.out(ops.reshape(mixed, (batch, 1, self.heads * self.depth))), keys, values


def cached_decoder() -> Any:
    token = keras.Input((1,), dtype="int32", name="token")
    keys, values = (keras.Input((None, 2, 8), name=name) for name in ("keys", "values"))
    x = layers.Embedding(VOCABULARY, 16)(token)
    mixed, *cache = CachedAttention(2, 8)(layers.RMSNormalization()(x), keys, values)
    return keras.Model([token, keys, values], [layers.Dense(VOCABULARY)(x + mixed), *cache])


def translator() -> Any:
    source, target = (keras.Input((None,), dtype="int32", name=n) for n in ("source", "target"))
    x = layers.Embedding(VOCABULARY, 12, mask_zero=True)(source)
    memory, *state = layers.LSTM(16, return_sequences=True, return_state=True)(x)
    y = layers.Embedding(VOCABULARY, 12, mask_zero=True)(target)
    y = layers.LSTM(16, return_sequences=True)(y, initial_state=state)
    y = layers.Concatenate()([y, layers.AdditiveAttention()([y, memory])])
    return keras.Model([source, target], layers.TimeDistributed(layers.Dense(VOCABULARY))(y))


@register
class FourierMixing(layers.Layer):
    def call(self, x: Any) -> Any:
        return x + ops.fft2((x, ops.zeros_like(x)))[0]


@register
class KeepLast(layers.Layer):
    def __init__(self, longest: int, **options: Any) -> None:
        super().__init__(**options)
        self.longest = longest

    def call(self, x: Any) -> Any:
        return ops.cond(ops.shape(x)[1] > self.longest, lambda: x[:, -self.longest :], lambda: x)

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


def fnet() -> Any:
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    x = FourierMixing()(KeepLast(64)(layers.Embedding(VOCABULARY, 16)(tokens)))
    x = layers.Dense(16, "gelu")(layers.LayerNormalization()(x))
    return keras.Model(tokens, layers.Dense(2)(layers.GlobalAveragePooling1D()(x)))


def _encoder() -> Any:
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    x = layers.Embedding(VOCABULARY, 16, mask_zero=True)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 8)(x, x))
    x = layers.Dense(32, "relu", name="hidden")(layers.GlobalAveragePooling1D()(x))
    return keras.Model(tokens, layers.Dense(4)(x))


def int8_encoder() -> Any:
    model = _encoder()
    model.quantize("int8")
    return model


def int4_encoder_with_lora() -> Any:
    model = _encoder()
    model.quantize("int4")
    tuned = model.get_layer("hidden")
    tuned.enable_lora(2)
    tuned.lora_kernel_b.assign(keras.random.normal(tuned.lora_kernel_b.shape, stddev=0.2))
    return model


def tokens(rng: Any, rows: int, steps: int) -> np.ndarray:
    lengths = rng.integers(steps // 2, steps + 1, (rows, 1))
    drawn = rng.integers(1, VOCABULARY, (rows, steps))
    return np.asarray(drawn * (np.arange(steps) < lengths), "int32")


def sentences(rng: Any) -> list[Any]:
    return [tokens(rng, *size) for size in [(1, 47), (5, 90), (2, 11)]]


def reviews(rng: Any) -> list[Any]:
    others = ["GREAT   acting... (not the plot)", "", "Déjà vu:\tit's DULL", " ".join(REVIEWS)]
    return [np.array(texts)[:, None] for texts in (REVIEWS[:1], [*others, *REVIEWS])]


def caches(rng: Any) -> list[Any]:
    return [
        [tokens(rng, rows, 2)[:, :1], *rng.normal(size=(2, rows, past, 2, 8)).astype("float32")]
        for rows, past in [(1, 1), (3, 40), (2, 301)]
    ]


def pairs(rng: Any) -> list[Any]:
    return [[tokens(rng, n, a), tokens(rng, n, b)] for n, a, b in [(1, 23, 31), (5, 50, 12)]]


MODELS = {
    "review_classifier": (review_classifier, reviews),
    "miniature_gpt": (miniature_gpt, sentences),
    "cached_decoder": (cached_decoder, caches),
    "translator": (translator, pairs),
    "fnet": (fnet, sentences),
    "int8_encoder": (int8_encoder, sentences),
    "int4_encoder_with_lora": (int4_encoder_with_lora, sentences),
}
