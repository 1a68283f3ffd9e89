"""Ten small models that were written without a look at the remedies.

`measure.py` describes the form of this file.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

register = keras.saving.register_keras_serializable("unseen")


def normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.normal(size=shape).astype("float32")


def uniform(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(size=shape).astype("float32")


def padded_tokens(rng: np.random.Generator, vocabulary: int, *shape: int) -> np.ndarray:
    tokens = rng.integers(1, vocabulary, size=shape)
    lengths = rng.integers(1, shape[-1] + 1, size=(*shape[:-1], 1))
    return np.where(np.arange(shape[-1]) < lengths, tokens, 0).astype("int32")


@register
class AlignPoints(layers.Layer):
    """Predicts one matrix for each cloud and multiplies the points by it."""

    def __init__(self, hidden: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = hidden

    def build(self, input_shape: Any) -> None:
        self.features = input_shape[-1]
        self.conv = layers.Conv1D(self.hidden, 1, activation="relu")
        self.dense = layers.Dense(self.features**2)
        self.conv.build(input_shape)
        self.dense.build((None, self.hidden))

    def call(self, points: Any) -> Any:
        summary = ops.max(self.conv(points), axis=1)
        matrix = ops.reshape(self.dense(summary), (-1, self.features, self.features))
        return ops.matmul(points, matrix + ops.eye(self.features))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hidden": self.hidden}


@register
class AppendGlobalFeature(layers.Layer):
    def call(self, local: Any, summary: Any) -> Any:
        count = ops.shape(local)[1]
        tiled = ops.tile(ops.expand_dims(summary, 1), [1, count, 1])
        return ops.concatenate([local, tiled], axis=-1)

    def compute_output_shape(self, local_shape: Any, summary_shape: Any) -> Any:
        return (*local_shape[:-1], local_shape[-1] + summary_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config()


def build_point_segmenter() -> keras.Model:
    def block(x: Any, filters: int) -> Any:
        x = layers.Conv1D(filters, 1)(x)
        return layers.ReLU()(layers.BatchNormalization()(x))

    points = keras.Input((None, 3), name="points")
    local = AlignPoints(12)(block(AlignPoints(12)(points), 8))
    summary = layers.GlobalMaxPooling1D()(block(local, 32))
    x = block(AppendGlobalFeature()(local, summary), 16)
    return keras.Model(points, layers.Conv1D(5, 1, activation="softmax")(x))


def point_segmenter_inputs(rng: np.random.Generator) -> list[Any]:
    return [normal(rng, 2, 64, 3), normal(rng, 1, 100, 3), normal(rng, 3, 17, 3)]


@register
class ApplyLightCurves(layers.Layer):
    def __init__(self, steps: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.steps = steps

    def call(self, image: Any, curves: Any) -> Any:
        for curve in ops.split(curves, self.steps, axis=-1):
            image = image + curve * (ops.square(image) - image)
        return ops.clip(image, 0.0, 1.0)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "steps": self.steps}


def build_low_light_enhancer() -> keras.Model:
    image = keras.Input((None, None, 3), name="image")
    first = layers.Conv2D(6, 3, padding="same", activation="relu")(image)
    second = layers.Conv2D(6, 3, padding="same", activation="relu")(first)
    third = layers.Conv2D(6, 3, padding="same", activation="relu")(second)
    x = layers.Concatenate()([second, third])
    x = layers.Conv2D(6, 3, padding="same", activation="relu")(x)
    x = layers.Concatenate()([first, x])
    curves = layers.Conv2D(18, 3, padding="same", activation="tanh")(x)
    return keras.Model(image, ApplyLightCurves(6)(image, curves))


def low_light_enhancer_inputs(rng: np.random.Generator) -> list[Any]:
    return [0.4 * uniform(rng, *size, 3) for size in [(2, 16, 16), (1, 21, 30), (3, 12, 9)]]


@register
class EncodeRaySamples(layers.Layer):
    def __init__(self, octaves: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.octaves = octaves

    def call(self, origins: Any, directions: Any, depths: Any) -> Any:
        directions = directions / ops.norm(directions, axis=-1, keepdims=True)
        points = origins[:, None, :] + directions[:, None, :] * depths[..., None]
        parts = [points]
        for octave in range(self.octaves):
            parts += [ops.sin(2.0**octave * points), ops.cos(2.0**octave * points)]
        return ops.concatenate(parts, axis=-1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "octaves": self.octaves}


@register
class RenderVolume(layers.Layer):
    def call(self, field: Any, depths: Any) -> Any:
        colors = ops.sigmoid(field[..., :3])
        density = ops.relu(field[..., 3])
        rays = ops.shape(depths)[0]
        gaps = ops.concatenate([depths[:, 1:] - depths[:, :-1], ops.full((rays, 1), 1e10)], axis=1)
        alpha = 1.0 - ops.exp(-density * gaps)
        passed = ops.cumprod(1.0 - alpha + 1e-10, axis=1)
        passed = ops.concatenate([ops.ones((rays, 1)), passed[:, :-1]], axis=1)
        weights = alpha * passed
        return ops.sum(weights[..., None] * colors, axis=1), ops.sum(weights * depths, axis=1)

    def compute_output_shape(self, field_shape: Any, depths_shape: Any) -> Any:
        return (field_shape[0], 3), (field_shape[0],)

    def get_config(self) -> dict[str, Any]:
        return super().get_config()


def build_radiance_field() -> keras.Model:
    origins = keras.Input((3,), name="origins")
    directions = keras.Input((3,), name="directions")
    depths = keras.Input((None,), name="depths")
    encoded = EncodeRaySamples(4)(origins, directions, depths)
    x = encoded
    for index in range(3):
        x = layers.Dense(24, activation="relu")(x)
        if index == 1:
            x = layers.Concatenate()([x, encoded])
    color, depth = RenderVolume()(layers.Dense(4)(x), depths)
    inputs = {"origins": origins, "directions": directions, "depths": depths}
    return keras.Model(inputs, {"color": color, "depth": depth})


def radiance_field_inputs(rng: np.random.Generator) -> list[Any]:
    return [
        {
            "origins": normal(rng, rays, 3),
            "directions": normal(rng, rays, 3),
            "depths": np.sort(2 + 4 * uniform(rng, rays, samples), axis=1),
        }
        for rays, samples in [(8, 16), (1, 32), (20, 7)]
    ]


def build_entity_tagger() -> keras.Model:
    words = keras.Input((None,), dtype="int32", name="words")
    casing = keras.Input((None,), dtype="int32", name="casing")
    x = layers.Concatenate()(
        [
            layers.Embedding(80, 12, mask_zero=True)(words),
            layers.Embedding(5, 4, mask_zero=True)(casing),
        ]
    )
    x = layers.SpatialDropout1D(0.2)(x)
    x = layers.Bidirectional(layers.LSTM(10, return_sequences=True))(x)
    context = layers.Bidirectional(layers.GRU(10, return_sequences=True))(x)
    x = layers.LayerNormalization()(layers.Add()([x, context]))
    return keras.Model([words, casing], layers.Dense(9, activation="softmax")(x))


def entity_tagger_inputs(rng: np.random.Generator) -> list[Any]:
    arguments = []
    for size in [(2, 12), (1, 5), (4, 23)]:
        words = padded_tokens(rng, 80, *size)
        casing = np.where(words > 0, rng.integers(1, 5, size=size), 0).astype("int32")
        arguments.append([words, casing])
    return arguments


@register
class WindowAttention(layers.Layer):
    """Attends within square windows, which may be shifted, with a relative position bias."""

    def __init__(self, heads: int, window: int, shift: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.window = window
        self.shift = shift

    def build(self, input_shape: Any) -> None:
        _, height, width, channels = input_shape
        size = self.window
        self.qkv = layers.Dense(3 * channels)
        self.project = layers.Dense(channels)
        self.qkv.build((None, size * size, channels))
        self.project.build((None, size * size, channels))
        self.table = self.add_weight(
            shape=((2 * size - 1) ** 2, self.heads), initializer="random_normal", name="table"
        )
        rows, columns = np.divmod(np.arange(size * size), size)
        down = rows[:, None] - rows[None, :] + size - 1
        across = columns[:, None] - columns[None, :] + size - 1
        self.offsets = (down * (2 * size - 1) + across).astype("int32")

        # Pixels that the shift wraps around must not see their new neighbours.
        regions = np.zeros((height, width), "int32")
        regions[height - self.shift :, :] += 1
        regions[:, width - self.shift :] += 2
        regions = regions.reshape(height // size, size, width // size, size)
        regions = regions.transpose(0, 2, 1, 3).reshape(-1, size * size)
        self.barrier = -100 * (regions[:, :, None] != regions[:, None, :]).astype("float32")

    def call(self, x: Any) -> Any:
        _, height, width, channels = x.shape
        size, area, depth = self.window, self.window**2, channels // self.heads
        if self.shift:
            x = ops.roll(x, (-self.shift, -self.shift), axis=(1, 2))
        x = ops.reshape(x, (-1, height // size, size, width // size, size, channels))
        x = ops.reshape(ops.transpose(x, (0, 1, 3, 2, 4, 5)), (-1, area, channels))
        qkv = ops.reshape(self.qkv(x), (-1, area, 3, self.heads, depth))
        qkv = ops.transpose(qkv, (2, 0, 3, 1, 4))
        scores = ops.matmul(qkv[0] * depth**-0.5, ops.swapaxes(qkv[1], -1, -2))
        scores = scores + ops.transpose(ops.take(self.table, self.offsets, axis=0), (2, 0, 1))
        if self.shift:
            scores = ops.reshape(scores, (-1, len(self.barrier), self.heads, area, area))
            scores = scores + ops.convert_to_tensor(self.barrier)[None, :, None]
            scores = ops.reshape(scores, (-1, self.heads, area, area))
        x = ops.transpose(ops.matmul(ops.softmax(scores), qkv[2]), (0, 2, 1, 3))
        x = self.project(ops.reshape(x, (-1, area, channels)))
        x = ops.reshape(x, (-1, height // size, width // size, size, size, channels))
        x = ops.reshape(ops.transpose(x, (0, 1, 3, 2, 4, 5)), (-1, height, width, channels))
        if self.shift:
            x = ops.roll(x, (self.shift, self.shift), axis=(1, 2))
        return x

    def get_config(self) -> dict[str, Any]:
        own = {"heads": self.heads, "window": self.window, "shift": self.shift}
        return {**super().get_config(), **own}


def build_shifted_windows() -> keras.Model:
    image = keras.Input((16, 16, 3), name="image")
    x = layers.Conv2D(12, 2, strides=2)(image)
    for shift in (0, 2):
        x = x + WindowAttention(2, 4, shift)(layers.LayerNormalization(epsilon=1e-5)(x))
        y = layers.Dense(24, activation="gelu")(layers.LayerNormalization(epsilon=1e-5)(x))
        x = x + layers.Dense(12)(y)
    x = layers.GlobalAveragePooling2D()(x)
    return keras.Model(image, layers.Dense(10, activation="softmax")(x))


def shifted_windows_inputs(rng: np.random.Generator) -> list[Any]:
    return [uniform(rng, batch, 16, 16, 3) for batch in (2, 1, 5)]


@register
class AdaptiveInstanceNorm(layers.Layer):
    def __init__(self, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def statistics(self, x: Any) -> tuple[Any, Any]:
        mean, variance = ops.moments(x, axes=[1, 2], keepdims=True)
        return mean, ops.sqrt(variance + self.epsilon)

    def call(self, content: Any, style: Any) -> Any:
        content_mean, content_spread = self.statistics(content)
        style_mean, style_spread = self.statistics(style)
        return style_spread * (content - content_mean) / content_spread + style_mean

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "epsilon": self.epsilon}


@register
class ReflectionPadding(layers.Layer):
    def __init__(self, amount: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amount = amount

    def call(self, x: Any) -> Any:
        both = (self.amount, self.amount)
        return ops.pad(x, [(0, 0), both, both, (0, 0)], mode="reflect")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "amount": self.amount}


def build_style_transfer() -> keras.Model:
    encoder = keras.Sequential(
        [
            keras.Input((None, None, 3)),
            layers.Conv2D(8, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(12, 3, padding="same", activation="relu"),
        ]
    )
    content = keras.Input((None, None, 3), name="content")
    style = keras.Input((None, None, 3), name="style")
    x = AdaptiveInstanceNorm()(encoder(content), encoder(style))
    x = layers.Conv2D(8, 3, activation="relu")(ReflectionPadding()(x))
    x = layers.UpSampling2D()(x)
    x = layers.Conv2D(3, 3, activation="sigmoid")(ReflectionPadding()(x))
    return keras.Model([content, style], x)


def style_transfer_inputs(rng: np.random.Generator) -> list[Any]:
    return [
        [uniform(rng, 2, 16, 16, 3), uniform(rng, 2, 16, 16, 3)],
        [uniform(rng, 1, 24, 18, 3), uniform(rng, 1, 13, 20, 3)],
        [uniform(rng, 3, 10, 14, 3), uniform(rng, 3, 22, 12, 3)],
    ]


@register
class MemoryNetwork(keras.Model):
    """Answers a question by reading the sentences of a story several times."""

    def __init__(self, vocabulary: int, width: int, hops: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary = vocabulary
        self.width = width
        self.hops = hops
        self.keys = layers.Embedding(vocabulary, width)
        self.values = layers.Embedding(vocabulary, width)
        self.update = layers.Dense(width, use_bias=False)
        self.answer = layers.Dense(vocabulary, activation="softmax")

    def encode(self, embedding: Any, tokens: Any) -> Any:
        length = ops.shape(tokens)[-1]
        place = ops.cast(ops.arange(1, length + 1), "float32") / ops.cast(length, "float32")
        unit = ops.arange(1, self.width + 1, dtype="float32") / self.width
        weights = (1 - place[:, None]) - unit[None, :] * (1 - 2 * place[:, None])
        present = ops.expand_dims(ops.cast(ops.not_equal(tokens, 0), "float32"), -1)
        return ops.sum(embedding(tokens) * weights * present, axis=-2)

    def call(self, inputs: Any) -> Any:
        story = inputs["story"]
        keys = self.encode(self.keys, story)
        values = self.encode(self.values, story)
        state = self.encode(self.keys, inputs["question"])
        filled = ops.any(ops.not_equal(story, 0), axis=-1)
        for _ in range(self.hops):
            scores = ops.where(filled, ops.einsum("bsd,bd->bs", keys, state), -1e9)
            state = self.update(state) + ops.einsum("bs,bsd->bd", ops.softmax(scores), values)
        return self.answer(state)

    def get_config(self) -> dict[str, Any]:
        own = {"vocabulary": self.vocabulary, "width": self.width, "hops": self.hops}
        return {**super().get_config(), **own}


def build_memory_network() -> keras.Model:
    model = MemoryNetwork(40, 16, 3)
    model({"story": np.ones((2, 4, 6), "int32"), "question": np.ones((2, 3), "int32")})
    return model


def memory_network_inputs(rng: np.random.Generator) -> list[Any]:
    arguments = []
    for batch, sentences, words, asked in [(2, 4, 6, 3), (1, 9, 5, 4), (3, 6, 8, 5)]:
        story = padded_tokens(rng, 40, batch, sentences, words)
        story[0, -1] = 0
        arguments.append({"story": story, "question": padded_tokens(rng, 40, batch, asked)})
    return arguments


@register
class AffineSampler(layers.Layer):
    """Samples an image bilinearly on a grid that an affine map has moved."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, image: Any, theta: Any) -> Any:
        batch, height, width, channels = ops.shape(image)
        steps = ops.linspace(-1.0, 1.0, self.size)
        across, down = ops.meshgrid(steps, steps)
        grid = ops.reshape(ops.stack([across, down, ops.ones_like(down)]), (3, -1))
        moved = ops.matmul(ops.reshape(theta, (-1, 2, 3)), ops.cast(grid, "float32"))
        x = (moved[:, 0] + 1) * ops.cast(width - 1, "float32") / 2
        y = (moved[:, 1] + 1) * ops.cast(height - 1, "float32") / 2
        pixels = ops.reshape(image, (batch, height * width, channels))
        result = 0.0
        for row in (ops.floor(y), ops.floor(y) + 1):
            for column in (ops.floor(x), ops.floor(x) + 1):
                weight = (1 - ops.abs(x - column)) * (1 - ops.abs(y - row))
                index = ops.clip(ops.cast(row, "int32"), 0, height - 1) * width
                index = index + ops.clip(ops.cast(column, "int32"), 0, width - 1)
                corner = ops.take_along_axis(pixels, index[..., None], axis=1)
                result = result + weight[..., None] * corner
        return ops.reshape(result, (batch, self.size, self.size, channels))

    def compute_output_shape(self, image_shape: Any, theta_shape: Any) -> Any:
        return (image_shape[0], self.size, self.size, image_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "size": self.size}


def build_spatial_transformer() -> keras.Model:
    image = keras.Input((None, None, 1), name="image")
    x = layers.MaxPooling2D()(layers.Conv2D(6, 5, activation="relu")(image))
    x = layers.GlobalAveragePooling2D()(layers.Conv2D(8, 3, activation="relu")(x))
    identity = keras.initializers.Constant([1.0, 0.0, 0.0, 0.0, 1.0, 0.0])
    x = AffineSampler(12)(image, layers.Dense(6, bias_initializer=identity)(x))
    x = layers.MaxPooling2D()(layers.Conv2D(8, 3, activation="relu")(x))
    x = layers.Dropout(0.3)(layers.Flatten()(x))
    return keras.Model(image, layers.Dense(10, activation="softmax")(x))


def spatial_transformer_inputs(rng: np.random.Generator) -> list[Any]:
    return [uniform(rng, *size, 1) for size in [(2, 28, 28), (1, 20, 33), (4, 17, 14)]]


@register
class GatedDilatedStack(layers.Layer):
    def __init__(self, channels: int, rates: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = channels
        self.rates = tuple(rates)
        self.gates = [
            layers.Conv1D(2 * channels, 3, padding="causal", dilation_rate=rate) for rate in rates
        ]
        self.mixers = [layers.Conv1D(channels, 1) for _ in rates]

    def build(self, input_shape: Any) -> None:
        for layer in [*self.gates, *self.mixers]:
            layer.build(input_shape)

    def call(self, x: Any) -> Any:
        for gate, mixer in zip(self.gates, self.mixers, strict=True):
            signal, opening = ops.split(gate(x), 2, axis=-1)
            x = x + mixer(ops.tanh(signal) * ops.sigmoid(opening))
        return x

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "channels": self.channels, "rates": self.rates}


def build_vocoder() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((None, 10), name="mel"),
            layers.Conv1D(12, 7, padding="same"),
            layers.LeakyReLU(0.2),
            layers.Conv1DTranspose(8, 8, strides=4, padding="same"),
            GatedDilatedStack(8, (1, 3, 9)),
            layers.LeakyReLU(0.2),
            layers.Conv1DTranspose(4, 4, strides=2, padding="same"),
            GatedDilatedStack(4, (1, 3, 9)),
            layers.LeakyReLU(0.2),
            layers.Conv1D(1, 7, padding="same", activation="tanh"),
        ]
    )


def vocoder_inputs(rng: np.random.Generator) -> list[Any]:
    return [normal(rng, 2, 12, 10), normal(rng, 1, 31, 10), normal(rng, 3, 5, 10)]


@register
class RoutedExperts(layers.Layer):
    """Sends each token to its best experts and mixes what they return."""

    def __init__(self, experts: int, chosen: int, hidden: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.experts = experts
        self.chosen = chosen
        self.hidden = hidden
        self.supports_masking = True

    def build(self, input_shape: Any) -> None:
        width = input_shape[-1]
        self.router = self.add_weight(shape=(width, self.experts), name="router")
        self.up = self.add_weight(shape=(self.experts, width, self.hidden), name="up")
        self.down = self.add_weight(shape=(self.experts, self.hidden, width), name="down")

    def call(self, x: Any) -> Any:
        batch, length, width = ops.shape(x)
        tokens = ops.reshape(x, (batch * length, width))
        scores, picks = ops.top_k(ops.matmul(tokens, self.router), self.chosen)
        gates = ops.sum(ops.one_hot(picks, self.experts) * ops.softmax(scores)[..., None], axis=1)
        hidden = ops.silu(ops.einsum("td,edh->teh", tokens, self.up))
        answers = ops.einsum("teh,ehd->ted", hidden, self.down)
        return ops.reshape(ops.sum(answers * gates[..., None], axis=1), (batch, length, width))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        own = {"experts": self.experts, "chosen": self.chosen, "hidden": self.hidden}
        return {**super().get_config(), **own}


def build_expert_mixture() -> keras.Model:
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    x = layers.Embedding(60, 16, mask_zero=True)(tokens)
    attended = layers.MultiHeadAttention(2, 8)(x, x)
    x = layers.LayerNormalization()(layers.Add()([x, attended]))
    x = layers.LayerNormalization()(layers.Add()([x, RoutedExperts(4, 2, 16)(x)]))
    x = layers.Dropout(0.1)(layers.GlobalAveragePooling1D()(x))
    return keras.Model(tokens, layers.Dense(3, activation="softmax")(x))


def expert_mixture_inputs(rng: np.random.Generator) -> list[Any]:
    return [padded_tokens(rng, 60, *size) for size in [(2, 10), (1, 25), (5, 7)]]


MODELS = {
    "point_segmenter": (build_point_segmenter, point_segmenter_inputs),
    "low_light_enhancer": (build_low_light_enhancer, low_light_enhancer_inputs),
    "radiance_field": (build_radiance_field, radiance_field_inputs),
    "entity_tagger": (build_entity_tagger, entity_tagger_inputs),
    "shifted_windows": (build_shifted_windows, shifted_windows_inputs),
    "style_transfer": (build_style_transfer, style_transfer_inputs),
    "memory_network": (build_memory_network, memory_network_inputs),
    "spatial_transformer": (build_spatial_transformer, spatial_transformer_inputs),
    "vocoder": (build_vocoder, vocoder_inputs),
    "expert_mixture": (build_expert_mixture, expert_mixture_inputs),
}
