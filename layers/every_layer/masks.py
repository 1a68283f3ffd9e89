"""The mask that a layer hands on: the one that the next layer gets, and `compute_mask`'s."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import from_config, functions
from ._catalogue import BATCH, about, make, recipes, takes
from ._probe import Probe

_MERGES = ["Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"]
_PASSING = [
    *("Dense", "TernaryDense", "Activation", "ELU", "LeakyReLU", "PReLU", "ReLU", "Identity"),
    *("Masking", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"),
    *("SpatialDropout1D", "BatchNormalization", "LayerNormalization", "GroupNormalization"),
    *("UnitNormalization", "SimpleRNN", "GRU", "LSTM", "Bidirectional", "TimeDistributed"),
    *("Attention", "AdditiveAttention", "MultiHeadAttention", "GroupQueryAttention"),
]
_ENDING = ["RNN", "GlobalAveragePooling1D", "Dot"]  # They use up the steps.
_EMBEDDINGS = ["Embedding", "ReversibleEmbedding"]


def _masked(x: Any) -> Any:
    return keras.tree.map_structure(
        lambda a: keras.layers.Masking()(a) if len(a.shape) > 2 else a, x
    )


def attached(layer: Any, x: Any) -> Any:
    return Probe()(layer(*_masked(x)))


def in_model(layer: Any, x: Any) -> Any:
    inputs = keras.tree.map_structure(lambda a: keras.Input(batch_shape=a.shape, dtype=a.dtype), x)
    model = keras.Model(keras.tree.flatten(inputs), attached(layer, inputs))
    arrays = keras.tree.flatten(x)
    return model(arrays if len(arrays) > 1 else arrays[0])


def computed(layer: Any, x: Any) -> Any:
    first = keras.tree.map_structure(keras.ops.convert_to_tensor, x[0])
    given = keras.tree.map_structure(
        lambda a: keras.ops.any(a != 0, -1) if a.ndim > 2 else None, x[0]
    )
    mask = layer.compute_mask(first, given)
    return np.full(BATCH, -1, "int32") if mask is None else keras.ops.cast(mask, "int32")


def handed_on(x: Any, kept: Any, layer: Any, way: Any) -> Any:
    pairs = zip(keras.tree.flatten(x), kept, strict=False)
    padded = [a * (mask[..., None] if a.ndim > 2 else mask) for a, mask in pairs]
    made = from_config(make(layer, {"mask_zero": True} if "Embedding" in layer[0] else {}))
    return way(made, keras.tree.pack_sequence_as(x, padded))


def _handed_on(kept: Any, layer: str) -> Any:
    if layer in _ENDING:
        return np.full(BATCH, -1, "int32")
    return (kept[0] | kept[1] if layer in _MERGES else kept[0]).astype("int32")


def _scattered(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Each row keeps its first step and loses its last."""
    kept = rng.random(shape) < 0.5
    kept[:, 0], kept[:, -1] = True, False
    return kept


_LAYERS = [*_PASSING, *_MERGES, *_ENDING, *_EMBEDDINGS]
CASES = Table(
    [
        routine(
            handed_on,
            "output_mask",
            {"x": takes, "kept": [Tensor(BATCH, 5, dtype="bool", values=_scattered)] * 2},
            vary={"layer": recipes(_LAYERS), "way": functions(attached, in_model, computed)},
            # It attaches the mask in its call, since the reverse call has none.
            illegal=lambda layer, way: (layer, way) == ("ReversibleEmbedding", "computed"),
            formula=_handed_on,
            vacuous=lambda layer: layer in _ENDING,
            about=about,
            differentiable=False,
        )
    ]
)
