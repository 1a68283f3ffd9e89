"""Twenty ordinary models with their dimensions free, and inputs at sizes that `check` never tries.

`measure.py` describes the form of this file. The two models from the hub need `keras-hub` and
`huggingface_hub`. Nothing here imports this project.
"""

import functools
from typing import Any

import numpy as np

APPLICATIONS = (
    *("MobileNetV3Small", "EfficientNetB0", "EfficientNetV2B0", "DenseNet121", "NASNetMobile"),
    *("ResNet50", "VGG16", "Xception", "InceptionV3", "InceptionResNetV2", "ConvNeXtTiny"),
)
_FIXED_SIDES = {"NASNetMobile": 224}  # Keras builds a graph that cannot run if they are None.
_TAKE_PIXELS = ("MobileNetV3Small", "EfficientNetB0", "EfficientNetV2B0", "ConvNeXtTiny")


def _application(name: str) -> Any:
    """Fresh weights hide the input, so each batch normalization gets statistics as in training."""
    import keras

    options = {"weights": None, "include_top": False, "pooling": "avg"}
    side = _FIXED_SIDES.get(name)
    model = getattr(keras.applications, name)(input_shape=(side, side, 3), **options)
    norms = [each for each in model.layers if isinstance(each, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    batch = _images(np.random.default_rng(0), name, 4, 128, 128)
    model(batch, training=True)
    for norm in norms:
        variance = keras.ops.convert_to_numpy(norm.moving_variance)
        norm.moving_variance.assign(variance + variance.mean() / 10)
        norm.momentum = 0.99
    # ConvNeXt starts with its blocks all but switched off.
    for scale in (each for each in model.layers if type(each).__name__ == "LayerScale"):
        scale.gamma.assign(np.full(scale.gamma.shape, 0.3, "float32"))
    return model


def resnet18() -> Any:
    import keras_hub

    preset = "hf://timm/resnet18.a1_in1k"
    return keras_hub.models.ImageClassifier.from_preset(preset, preprocessor=None)


def minilm() -> Any:
    import keras_hub

    return keras_hub.models.Backbone.from_preset("hf://sentence-transformers/all-MiniLM-L6-v2")


def transformer() -> Any:
    from keras import Input, Model, layers

    tokens = Input((None,), dtype="int32", name="tokens")
    x = layers.Embedding(2000, 64, mask_zero=True)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(128, "gelu")(x)))
    return Model(tokens, layers.Dense(5)(layers.GlobalAveragePooling1D()(x)))


def text_convolution() -> Any:
    from keras import Input, Sequential, layers

    windows = [layers.Conv1D(64, 7, 3, activation="relu") for _ in range(2)]
    head = [layers.GlobalMaxPooling1D(), layers.Dense(64, "relu"), layers.Dense(2)]
    tokens = Input((None,), dtype="int32", name="tokens")
    return Sequential([tokens, layers.Embedding(2000, 64), layers.Dropout(0.5), *windows, *head])


def tagger() -> Any:
    from keras import Input, Sequential, layers

    memory = layers.Bidirectional(layers.LSTM(32, return_sequences=True))
    tokens = Input((None,), dtype="int32", name="tokens")
    return Sequential([tokens, layers.Embedding(2000, 32, mask_zero=True), memory, layers.Dense(9)])


def forecaster() -> Any:
    from keras import Input, Sequential, layers

    memory = [layers.GRU(32, return_sequences=True), layers.GRU(32)]
    return Sequential([Input((None, 7), name="readings"), *memory, layers.Dense(3)])


def waveform() -> Any:
    from keras import Input, Model, layers

    x = audio = Input((None, 1), name="audio")
    for filters in (16, 32, 64):
        skip = layers.Conv1D(filters, 1)(x)
        x = layers.Conv1D(filters, 3, padding="same", activation="relu")(x)
        x = layers.MaxPooling1D(2)(layers.Conv1D(filters, 3, padding="same")(x) + skip)
    return Model(audio, layers.Dense(8)(layers.GlobalAveragePooling1D()(x)))


def speech() -> Any:
    from keras import Input, Model, layers

    x = spectrum = Input((None, 40), name="spectrum")
    for _ in range(2):
        x = layers.ReLU()(layers.BatchNormalization()(layers.Conv1D(48, 11, 2, "same")(x)))
    x = layers.Bidirectional(layers.GRU(32, return_sequences=True))(x)
    return Model(spectrum, layers.Dense(30, "softmax")(x))


def tabular() -> Any:
    from keras import Input, Model, layers

    amounts = Input((3,), name="amounts")
    plan, user = (Input((1,), dtype="int32", name=name) for name in ("plan", "user"))
    columns = [
        layers.Normalization(mean=[40, 5e4, 3], variance=[150, 4e8, 2])(amounts),
        layers.CategoryEncoding(5, output_mode="one_hot")(plan),
        layers.Flatten()(layers.Embedding(500, 8)(user)),
    ]
    hidden = layers.Dropout(0.3)(layers.Dense(32, "relu")(layers.Concatenate()(columns)))
    return Model([amounts, plan, user], layers.Dense(1, "sigmoid")(hidden))


def _images(rng: np.random.Generator, name: str, rows: int, height: int, width: int) -> np.ndarray:
    """Waves of random colour and direction, with noise."""
    height, width = (_FIXED_SIDES.get(name, side) for side in (height, width))
    y, x = np.mgrid[:height, :width][..., None]
    across, down = rng.normal(0, 0.1, (2, rows, 1, 1, 3))
    image = 0.5 + 0.4 * np.sin(across * x + down * y) + rng.uniform(-0.1, 0.1, (*x.shape[:2], 3))
    return np.asarray(image * (255 if name in _TAKE_PIXELS else 1), "float32")


def _tokens(rng: np.random.Generator, rows: int, steps: int) -> np.ndarray:
    lengths = rng.integers(steps // 2, steps + 1, (rows, 1))
    return (rng.integers(1, 2000, (rows, steps)) * (np.arange(steps) < lengths)).astype("int32")


def _samples(name: str, rng: np.random.Generator) -> list[Any]:
    """Three inputs, each in the model's structure."""
    sequences = [(1, 47), (5, 90), (2, 333)]
    if name in (*APPLICATIONS, "resnet18"):
        return [_images(rng, name, *size) for size in [(1, 131, 190), (3, 102, 106), (1, 300, 241)]]
    if name == "tabular":
        return [
            [
                rng.normal([40, 5e4, 3], [12, 2e4, 1.4], (rows, 3)).astype("float32"),
                *(rng.integers(0, most, (rows, 1), "int32") for most in (5, 500)),
            ]
            for rows in (1, 13, 1000)
        ]
    if channels := {"forecaster": 7, "waveform": 1, "speech": 40}.get(name):
        return [rng.normal(size=(*size, channels)).astype("float32") for size in sequences]
    texts = [_tokens(rng, *size) for size in sequences]
    if name == "minilm":
        return [
            {"token_ids": x, "segment_ids": x % 2, "padding_mask": np.minimum(x, 1)} for x in texts
        ]
    return texts


_OTHERS = (resnet18, minilm, transformer, text_convolution, tagger, forecaster, waveform, speech)
_BUILDERS: dict[str, Any] = {each.__name__: each for each in (*_OTHERS, tabular)}
_BUILDERS |= {name: functools.partial(_application, name) for name in APPLICATIONS}
MODELS = {name: (build, functools.partial(_samples, name)) for name, build in _BUILDERS.items()}
