"""Short chains in which one layer's `None` sizes become the next one's problem."""

import numpy as np
from keras import KerasTensor, layers

from conformance import Dim, Tensor, case

from .._windows import convolve, image, taps


def _pool(x: np.ndarray, window: tuple[int, int]) -> np.ndarray:
    return np.mean([met for _, met in taps(x, window, 2, "valid")], axis=0)


def _conv(x: np.ndarray, weights: list[np.ndarray], padding: str = "valid") -> np.ndarray:
    return np.maximum(convolve(x, weights[0], padding=padding) + weights[1], 0)


@case(
    x=Tensor("batch", Dim("height", min=3), Dim("width", min=2), 1016),
    sizes=[{"batch": n, "height": side, "width": side} for n, side in ((1, 3), (1, 5), (2, 7))],
    shape=lambda batch, height, width: (batch, ((height - 1) // 2) * (width // 2), 512),
    formula=lambda x, weights: _conv(_pool(x, (3, 2)), weights).reshape(len(x), -1, 512),
)
def pool_conv_reshape(x: KerasTensor) -> KerasTensor:
    """The model of Keras issue 22102."""
    x = layers.AveragePooling2D((3, 2), strides=2)(x)
    x = layers.Conv2D(512, 1, activation="relu")(x)
    return layers.Reshape((-1, 512))(x)


@case(
    x=image(2, 4),
    formula=lambda x, weights: _conv(x, weights, "same").mean((1, 2)) @ weights[2] + weights[3],
    smoke=True,
)
def conv_global_pool_dense(x: KerasTensor) -> KerasTensor:
    x = layers.Conv2D(8, 3, padding="same", activation="relu")(x)
    return layers.Dense(6)(layers.GlobalAveragePooling2D()(x))


@case(x=image(2, 4), formula=lambda x, weights: _conv(x, weights, "same").reshape(len(x), -1, 8))
def conv_reshape(x: KerasTensor) -> KerasTensor:
    return layers.Reshape((-1, 8))(layers.Conv2D(8, 3, padding="same", activation="relu")(x))


def _classifier(x: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    features = _conv(_pool(x, (2, 2)), weights).mean((1, 2))
    return np.maximum(features @ weights[2] + weights[3], 0) @ weights[4] + weights[5]


@case(x=image(2, 4, smallest=2), formula=_classifier)
def classifier_head(x: KerasTensor) -> KerasTensor:
    x = layers.Conv2D(8, 1, activation="relu")(layers.AveragePooling2D(2)(x))
    x = layers.Dense(12, activation="relu")(layers.GlobalAveragePooling2D()(x))
    return layers.Dense(6)(layers.Dropout(0.5)(x))
