"""Ways to store a model and get it back."""

import tempfile
from typing import Any

import keras

from .._routines import as_made, from_config, functions, saved


def model_of(layer: Any, x: Any) -> Any:
    inputs = keras.Input(x.shape[1:], dtype=x.dtype.name)
    return keras.Model(inputs, layer(inputs))


def config_and_weights(model: Any) -> Any:
    copy = from_config(model)
    copy.set_weights(model.get_weights())
    return copy


def keras_file(model: Any) -> Any:
    return saved(model)


def weights_file(model: Any) -> Any:
    """The copy has other weights at first. Nothing of them may stay, not even in LoRA's factors."""
    copy = from_config(model)
    for weight in copy.weights:
        weight.assign(keras.ops.ones(weight.shape, weight.dtype))
    with tempfile.TemporaryDirectory() as folder:
        model.save_weights(f"{folder}/model.weights.h5")
        copy.load_weights(f"{folder}/model.weights.h5")
    return copy


# A copy keeps LoRA's factors apart. A file holds them merged into the weight.
COPIES = {"copy": functions(as_made, config_and_weights)}
FILES = {"reload": functions(keras_file, weights_file)}
