"""Image classifiers as people ship them."""

from typing import Any

import keras
from keras import KerasTensor, layers, ops

from conformance import case

from ._pictures import pixels, sizes

SIZES = sizes((2, 33, 47), (1, 64, 40))
PICTURES = {"picture": ["noise", "photograph"]}


@case(x=lambda picture: pixels(picture, 32), vary=PICTURES, sizes=SIZES, deep=True)
def mobilenet_v3(x: KerasTensor, picture: str) -> Any:
    return keras.applications.MobileNetV3Small(
        (None, None, 3), weights=None, classes=10, classifier_activation=None
    )


@case(x=pixels("noise", 32), sizes=SIZES, deep=True, differentiable=False)
def mobilenet_v3_int8(x: KerasTensor) -> Any:
    """Keras quantizes dense layers, and leaves convolutions as they are.

    The dense layer has few inputs, since each is rounded, and may lie on a rounding tie.
    """
    base = keras.applications.MobileNetV3Small((None, None, 3), weights=None, include_top=False)
    head = [layers.Conv2D(8, 1), layers.GlobalAveragePooling2D(), layers.Dense(10)]
    model = keras.Sequential([keras.Input((None, None, 3)), base, *head])
    model.quantize("int8")
    return model


class Shuffle(layers.Layer):
    """Interleaves the two halves of the channels."""

    def call(self, x: Any) -> Any:
        batch, height, width, _ = ops.shape(x)
        halves = ops.reshape(x, (batch, height, width, 2, x.shape[-1] // 2))
        return ops.reshape(ops.swapaxes(halves, 3, 4), (batch, height, width, x.shape[-1]))

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


def _pointwise(x: KerasTensor, filters: int) -> KerasTensor:
    return layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(filters, 1, use_bias=False)(x)))


def _depthwise(x: KerasTensor, strides: int) -> KerasTensor:
    padded = layers.ZeroPadding2D(1)(x)
    return layers.BatchNormalization()(layers.DepthwiseConv2D(3, strides, use_bias=False)(padded))


def _unit(x: KerasTensor, filters: int, strides: int) -> KerasTensor:
    half = filters // 2
    left, right = ops.split(x, 2, -1) if strides == 1 else (_pointwise(_depthwise(x, 2), half), x)
    right = _pointwise(_depthwise(_pointwise(right, half), strides), half)
    return Shuffle()(layers.Concatenate()([left, right]))


@case(x=lambda picture: pixels(picture, 1), vary=PICTURES, sizes=SIZES, deep=True)
def shufflenet_v2(x: KerasTensor, picture: str) -> KerasTensor:
    """The 0.5x widths, with two units in each stage."""
    x = layers.Conv2D(24, 3, 2)(layers.ZeroPadding2D(1)(layers.Rescaling(1 / 64, -2)(x)))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(layers.ReLU()(x)))
    for filters in (48, 96, 192):
        x = _unit(_unit(x, filters, 2), filters, 1)
    return layers.Dense(10)(layers.GlobalAveragePooling2D()(_pointwise(x, 256)))
