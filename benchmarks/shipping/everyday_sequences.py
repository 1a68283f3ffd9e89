"""The models of `everyday.py` that take audio, video, time series, tables and graphs."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import layers, ops

register = keras.saving.register_keras_serializable("everyday")


def streaming_lstm() -> Any:
    return keras.Sequential(
        [
            keras.Input(batch_shape=(1, None, 5), name="readings"),
            layers.LSTM(16, stateful=True, return_sequences=True),
            layers.GRU(8, stateful=True, return_sequences=True),
            layers.Dense(2),
        ]
    )


def keyword_spotter() -> Any:
    audio = keras.Input((None,), name="audio")
    x = layers.MelSpectrogram(fft_length=256, sequence_stride=128, num_mel_bins=20)(audio)
    x = layers.Conv1D(16, 3, strides=2, padding="same", activation="relu")(
        layers.Permute((2, 1))(x)
    )
    return keras.Model(audio, layers.Dense(8)(layers.GlobalAveragePooling1D()(x)))


def next_frame() -> Any:
    frames = keras.Input((None, 12, 12, 1), name="frames")
    x = layers.ConvLSTM2D(4, 3, padding="same", return_sequences=True, activation="relu")(frames)
    x = layers.Conv3D(1, 3, padding="same", activation="sigmoid")(layers.BatchNormalization()(x))
    return keras.Model(frames, x)


def video_classifier() -> Any:
    windows = [layers.Conv2D(8, 3, 2, "same", activation="relu"), layers.GlobalAveragePooling2D()]
    frames = keras.Input((None, 16, 16, 3), name="frames")
    x = layers.TimeDistributed(keras.Sequential([keras.Input((16, 16, 3)), *windows]))(frames)
    x = layers.GRU(8)(layers.GRU(16, return_sequences=True)(x))
    return keras.Model(frames, layers.Dense(5, "softmax")(x))


def heart_disease() -> Any:
    inputs = {
        "age": keras.Input((1,), name="age"),
        "pain": keras.Input((1,), dtype="int64", name="pain"),
        "thal": keras.Input((1,), dtype="string", name="thal"),
    }
    kinds = ["normal", "fixed", "reversible"]
    columns = [
        layers.Normalization(mean=54, variance=80)(inputs["age"]),
        layers.Discretization([40.0, 50.0, 60.0], output_mode="one_hot")(inputs["age"]),
        layers.IntegerLookup(vocabulary=[4, 1, 3, 2], output_mode="multi_hot")(inputs["pain"]),
        layers.StringLookup(vocabulary=kinds, output_mode="multi_hot")(inputs["thal"]),
    ]
    x = layers.Dropout(0.5)(layers.Dense(16, "relu")(layers.Concatenate()(columns)))
    return keras.Model(inputs, layers.Dense(1, "sigmoid")(x))


@register
class GraphConvolution(layers.Layer):
    def __init__(self, units: int, **options: Any) -> None:
        super().__init__(**options)
        self.message, self.update = layers.Dense(units, "gelu"), layers.Dense(units)

    def call(self, nodes: Any, edges: Any) -> Any:
        count = ops.shape(nodes)[0]
        messages = self.message(ops.take(nodes, edges[:, 0], axis=0))
        total = ops.segment_sum(messages, edges[:, 1], num_segments=count)
        degree = ops.segment_sum(ops.ones_like(messages), edges[:, 1], num_segments=count)
        x = self.update(ops.concatenate([nodes, total / ops.maximum(degree, 1.0)], axis=-1))
        return ops.normalize(x, axis=-1)


def citation_graph() -> Any:
    nodes = keras.Input((6,), name="nodes")
    edges = keras.Input((2,), dtype="int32", name="edges")
    x = GraphConvolution(8)(GraphConvolution(8)(nodes, edges), edges)
    return keras.Model([nodes, edges], layers.Dense(7)(x))


@register
class Recommender(keras.Model):
    """Two towers, and the best few films for each user."""

    def __init__(self, users: int = 200, films: int = 150, **options: Any) -> None:
        super().__init__(**options)
        self.users, self.films = layers.Embedding(users, 8), layers.Embedding(films, 8)
        self.tower = layers.Dense(8)

    def build(self, shapes: Any) -> None:
        self.users.build(), self.films.build(), self.tower.build((None, 16))

    def call(self, inputs: Any) -> Any:
        seen = ops.cast(ops.not_equal(inputs["history"], 0), "float32")[..., None]
        history = ops.sum(self.films(inputs["history"]) * seen, 1) / (ops.sum(seen, 1) + 1e-6)
        query = self.tower(ops.concatenate([self.users(inputs["user"]), history], axis=-1))
        scores, films = ops.top_k(ops.matmul(query, ops.transpose(self.films.embeddings)), 5)
        return {"films": films, "scores": scores}


def recommender() -> Any:
    model = Recommender()
    model(viewers(np.random.default_rng(0))[1])
    return model


def normal(*shapes: tuple[int, ...]) -> Callable[[Any], list[Any]]:
    return lambda rng: [rng.normal(size=shape).astype("float32") for shape in shapes]


def patients(rng: Any) -> list[Any]:
    return [
        {
            "age": rng.normal(54, 9, (rows, 1)).astype("float32"),
            "pain": rng.integers(-1, 7, (rows, 1)),
            "thal": rng.choice(["normal", "fixed", "reversible", "?", "Normal"], (rows, 1)),
        }
        for rows in (1, 13, 200)
    ]


def graphs(rng: Any) -> list[Any]:
    return [
        [rng.normal(size=(count, 6)).astype("float32"), rng.integers(0, count, (links, 2), "int32")]
        for count, links in [(9, 30), (120, 77), (50, 400)]
    ]


def viewers(rng: Any) -> list[Any]:
    return [
        {
            "history": rng.integers(0, 150, (rows, steps), "int32"),
            "user": rng.integers(0, 200, rows, "int32"),
        }
        for rows, steps in [(1, 20), (7, 3), (50, 61)]
    ]


MODELS = {
    "streaming_lstm": (streaming_lstm, normal((1, 17, 5), (1, 1, 5), (1, 90, 5))),
    "keyword_spotter": (keyword_spotter, normal((1, 8000), (3, 12345), (1, 44100))),
    "next_frame": (next_frame, normal((1, 19, 12, 12, 1), (3, 2, 12, 12, 1))),
    "video_classifier": (video_classifier, normal((1, 20, 16, 16, 3), (5, 11, 16, 16, 3))),
    "heart_disease": (heart_disease, patients),
    "citation_graph": (citation_graph, graphs),
    "recommender": (recommender, viewers),
}
