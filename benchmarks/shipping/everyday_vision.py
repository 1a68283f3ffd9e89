"""The models of `everyday.py` that take images."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import layers, ops

register = keras.saving.register_keras_serializable("everyday")


@register
class DecodeBoxes(layers.Layer):
    """Picks the strongest centres of a heat map, as CenterNet does."""

    def __init__(self, count: int = 5, stride: int = 4, **options: Any) -> None:
        super().__init__(**options)
        self.count, self.stride = count, stride

    def call(self, heat: Any, sizes: Any) -> Any:
        batch, _, width, classes = ops.shape(heat)
        scores, places = ops.top_k(ops.reshape(heat, (batch, -1)), self.count)
        labels, cells = places % classes, places // classes
        x, y = ops.cast(cells % width, "float32"), ops.cast(cells // width, "float32")
        sizes = ops.take_along_axis(ops.reshape(sizes, (batch, -1, 2)), cells[..., None], axis=1)
        centres = ops.stack([x, y], axis=-1) * self.stride
        boxes = ops.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)
        by_area = ops.argsort(-ops.prod(sizes, axis=-1), axis=-1)
        return {
            "boxes": ops.take_along_axis(boxes, by_area[..., None], axis=1),
            "labels": ops.take_along_axis(labels, by_area, axis=1),
            "scores": ops.take_along_axis(scores, by_area, axis=1),
        }


def detector() -> Any:
    x = image = keras.Input((None, None, 3), name="image")
    for filters in (8, 16):
        x = layers.Conv2D(filters, 3, strides=2, padding="same", use_bias=False)(x)
        x = layers.LeakyReLU(0.1)(layers.BatchNormalization()(x))
    heat = layers.Conv2D(6, 3, padding="same", activation="sigmoid")(x)
    sizes = layers.Conv2D(2, 3, padding="same", activation="softplus")(x)
    return keras.Model(image, DecodeBoxes()(heat, sizes))


def cropping_classifier() -> Any:
    return keras.Sequential(
        [
            keras.Input((None, None, 3), name="image"),
            layers.RandomFlip("horizontal"),
            layers.RandomRotation(0.1),
            layers.RandomZoom(0.1),
            layers.CenterCrop(48, 48),
            layers.Rescaling(1 / 255),
            layers.Conv2D(8, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.SeparableConv2D(16, 3, activation="relu"),
            layers.GlobalAveragePooling2D(),
            layers.Dropout(0.2),
            layers.Dense(5),
        ]
    )


@register
class DepthToSpace(layers.Layer):
    def __init__(self, block: int, **options: Any) -> None:
        super().__init__(**options)
        self.block = block

    def call(self, x: Any) -> Any:
        batch, height, width, depth = ops.shape(x)
        depth //= self.block**2
        x = ops.reshape(x, (batch, height, width, self.block, self.block, depth))
        x = ops.transpose(x, (0, 1, 3, 2, 4, 5))
        return ops.reshape(x, (batch, height * self.block, width * self.block, depth))


def super_resolution() -> Any:
    image = keras.Input((None, None, 3), name="image")
    x = layers.Conv2D(16, 5, padding="same", activation="relu")(image)
    x = DepthToSpace(2)(layers.Conv2D(12, 3, padding="same")(x))
    return keras.Model(image, x + layers.UpSampling2D(2, interpolation="bicubic")(image))


def unet() -> Any:
    image = keras.Input((None, None, 3), name="image")
    x, skips = layers.Conv2D(8, 3, strides=2, padding="same", activation="relu")(image), []
    for filters in (8, 16):
        skips.append(x)
        x = layers.BatchNormalization()(layers.SeparableConv2D(filters, 3, padding="same")(x))
        x = layers.MaxPooling2D(3, strides=2, padding="same")(layers.Activation("relu")(x))
    for filters in (16, 8):
        x = layers.Conv2DTranspose(filters, 3, strides=2, padding="same", activation="relu")(x)
        x = layers.Concatenate()([x, skips.pop()])
    x = layers.Conv2D(3, 3, padding="same", activation="softmax")(layers.UpSampling2D(2)(x))
    return keras.Model(image, x)


@register
class ResizeLike(layers.Layer):
    def call(self, x: Any, like: Any) -> Any:
        return ops.image.resize(x, (ops.shape(like)[1], ops.shape(like)[2]))

    def compute_output_shape(self, x_shape: Any, like_shape: Any) -> Any:
        return (*like_shape[:3], x_shape[-1])


def deeplab() -> Any:
    x = image = keras.Input((None, None, 3), name="image")
    for filters in (8, 16):
        x = layers.Conv2D(filters, 3, strides=2, padding="same")(x)
        x = layers.Activation("silu")(layers.GroupNormalization(4)(x))
    pooled = layers.Conv2D(8, 1)(layers.GlobalAveragePooling2D(keepdims=True)(x))
    rates = [layers.Conv2D(8, 3, padding="same", dilation_rate=rate)(x) for rate in (1, 3, 6)]
    x = layers.Conv2D(4, 1)(layers.Concatenate()([ResizeLike()(pooled, x), *rates]))
    return keras.Model(image, ResizeLike()(x, image))


@register
class Patches(layers.Layer):
    def __init__(self, size: int, **options: Any) -> None:
        super().__init__(**options)
        self.size = size

    def call(self, images: Any) -> Any:
        batch, height, width, channels = ops.shape(images)
        patches = ops.image.extract_patches(images, size=self.size)
        count = (height // self.size) * (width // self.size)
        return ops.reshape(patches, (batch, count, self.size * self.size * channels))


@register
class PatchEncoder(layers.Layer):
    def __init__(self, count: int, width: int, **options: Any) -> None:
        super().__init__(**options)
        self.count, self.width = count, width
        self.projection, self.positions = layers.Dense(width), layers.Embedding(count + 1, width)
        self.token = self.add_weight(shape=(1, 1, width), initializer="random_normal")

    def call(self, patches: Any) -> Any:
        token = ops.tile(self.token, (ops.shape(patches)[0], 1, 1))
        x = ops.concatenate([token, self.projection(patches)], axis=1)
        return x + self.positions(ops.expand_dims(ops.arange(0, self.count + 1), 0))


def vision_transformer() -> Any:
    image = keras.Input((None, None, 3), name="image")
    x = PatchEncoder(16, 16)(Patches(6)(layers.Resizing(24, 24)(image)))
    normal = layers.LayerNormalization(epsilon=1e-6)(x)
    x = x + layers.MultiHeadAttention(2, 8, dropout=0.1)(normal, normal)
    x = x + layers.Dense(16)(layers.Dense(32, "gelu")(layers.LayerNormalization(epsilon=1e-6)(x)))
    return keras.Model(image, layers.Dense(10)(x[:, 0]))


@register
class Sampling(layers.Layer):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.seeds = keras.random.SeedGenerator(1337)

    def call(self, inputs: Any) -> Any:
        mean, log_variance = inputs
        shape = (ops.shape(mean)[0], ops.shape(mean)[1])
        return mean + ops.exp(0.5 * log_variance) * keras.random.normal(shape, seed=self.seeds)


def variational_autoencoder() -> Any:
    image = keras.Input((28, 28, 1), name="image")
    x = layers.Conv2D(8, 3, strides=2, padding="same", activation="relu")(image)
    x = layers.Dense(16, "relu")(layers.Flatten()(x))
    z = Sampling()([layers.Dense(2)(x), layers.Dense(2)(x)])
    x = layers.Reshape((14, 14, 4))(layers.Dense(14 * 14 * 4, "relu")(z))
    x = layers.Conv2DTranspose(1, 3, strides=2, padding="same", activation="sigmoid")(x)
    return keras.Model(image, x)


@register
class VectorQuantizer(layers.Layer):
    def __init__(self, count: int, width: int, **options: Any) -> None:
        super().__init__(**options)
        self.count, self.width = count, width
        self.codes = self.add_weight(shape=(width, count), initializer="random_normal")

    def call(self, x: Any) -> Any:
        flat = ops.reshape(x, (-1, self.width))
        distances = (
            ops.sum(flat**2, axis=1, keepdims=True)
            + ops.sum(ops.square(self.codes), axis=0)
            - 2 * ops.matmul(flat, self.codes)
        )
        chosen = ops.one_hot(ops.argmin(distances, axis=1), self.count)
        quantized = ops.reshape(ops.matmul(chosen, ops.transpose(self.codes)), ops.shape(x))
        self.add_loss(ops.mean((ops.stop_gradient(quantized) - x) ** 2))
        return x + ops.stop_gradient(quantized - x)


def quantizing_autoencoder() -> Any:
    image = keras.Input((None, None, 1), name="image")
    x = layers.Conv2D(8, 4, strides=4, padding="same", activation="relu")(image)
    x = VectorQuantizer(12, 4)(layers.Conv2D(4, 1)(x))
    return keras.Model(image, layers.Conv2DTranspose(1, 4, strides=4, padding="same")(x))


@register
class GreedyDecoder(layers.Layer):
    def call(self, scores: Any) -> Any:
        lengths = ops.full((ops.shape(scores)[0],), ops.shape(scores)[1], dtype="int32")
        return ops.ctc_decode(scores, lengths, strategy="greedy")[0][0]

    def compute_output_spec(self, scores: Any) -> Any:
        return keras.KerasTensor(scores.shape[:2], "int32")


def text_reader() -> Any:
    x = image = keras.Input((None, 16, 1), name="image")
    for filters in (4, 8):
        x = layers.MaxPooling2D()(layers.Conv2D(filters, 3, padding="same", activation="relu")(x))
    x = layers.Dense(16, "relu")(layers.Reshape((-1, 32))(x))
    x = layers.Bidirectional(layers.LSTM(12, return_sequences=True, dropout=0.25))(x)
    scores = layers.Dense(11, "softmax")(x)
    return keras.Model(image, [scores, GreedyDecoder()(scores)])


@register
class ToUnitRange(layers.Layer):
    """Takes pixels from 0 to 1 or from 0 to 255."""

    def call(self, x: Any) -> Any:
        return ops.cond(ops.max(x) > 1.5, lambda: x / 255.0, lambda: x)


@register
class ChannelAttention(layers.Layer):
    def build(self, shape: Any) -> None:
        self.gate = keras.Sequential([layers.Dense(4, "relu"), layers.Dense(shape[-1])])
        self.gate.build((None, 1, 1, shape[-1]))

    def call(self, x: Any) -> Any:
        mean, peak = ops.mean(x, (1, 2), keepdims=True), ops.max(x, (1, 2), keepdims=True)
        return x * ops.sigmoid(self.gate(mean) + self.gate(peak))


def image_embedder() -> Any:
    image = keras.Input((None, None, 3), name="image")
    x = layers.Conv2D(8, 3, strides=2, padding="same", activation="hard_silu")(ToUnitRange()(image))
    x = ChannelAttention()(layers.DepthwiseConv2D(5, strides=2, padding="same")(x))
    x = layers.Dense(16)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(image, layers.UnitNormalization()(x))


def images(*shapes: tuple[int, ...], top: Any = 1) -> Callable[[Any], list[Any]]:
    tops = np.broadcast_to(top, len(shapes))
    return lambda rng: [
        rng.uniform(0, each, shape).astype("float32")
        for each, shape in zip(tops, shapes, strict=True)
    ]


PHOTOS = ((1, 41, 90, 3), (3, 102, 58, 3), (2, 21, 27, 3))
MODELS = {
    "detector": (detector, images(*PHOTOS)),
    "cropping_classifier": (cropping_classifier, images(*PHOTOS, top=255)),
    "super_resolution": (super_resolution, images(*PHOTOS)),
    "unet": (unet, images((1, 56, 88, 3), (3, 104, 24, 3), (2, 16, 72, 3))),
    "deeplab": (deeplab, images(*PHOTOS)),
    "vision_transformer": (vision_transformer, images(*PHOTOS)),
    "variational_autoencoder": (variational_autoencoder, images((1, 28, 28, 1), (9, 28, 28, 1))),
    "quantizing_autoencoder": (quantizing_autoencoder, images((1, 41, 90, 1), (3, 22, 59, 1))),
    "text_reader": (text_reader, images((1, 50, 16, 1), (5, 131, 16, 1), (2, 400, 16, 1))),
    "image_embedder": (image_embedder, images(*PHOTOS, top=(1, 255, 255))),
}
