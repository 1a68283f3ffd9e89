"""Layers that can learn from one table of small integers, each in a form of its own."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values

from .._routines import saved
from ._encoding import encode
from ._lookup import learn, weigh

# The samples also hold tokens that the table lacks.
TABLES = {
    "data": Tensor(12, 5, dtype="int64", values=values.integers(1, 9)),
    "x": Tensor(4, 5, dtype="int64", values=values.integers(1, 12)),
}
LOOKUPS = ["IntegerLookup", "StringLookup", "TextVectorization"]


def tokens(x: np.ndarray, layer: str) -> np.ndarray:
    return x if layer == "IntegerLookup" else np.char.add("w", x.astype(str))


def written(x: np.ndarray, layer: str) -> np.ndarray:
    """The integers as the layer takes them: numbers, words, or a column of sentences."""
    if layer == "TextVectorization":
        return np.array([[" ".join(row)] for row in tokens(x, layer)])
    return tokens(x, layer) if layer in LOOKUPS else x.astype("float32")


def looked_up(x: np.ndarray, known: Any, idf: Any, layer: str, mode: str, unknown: int = 1) -> Any:
    """`unknown` counts the indices for tokens outside the vocabulary: 0 or 1."""
    first = unknown + (layer == "TextVectorization" and mode == "int")
    table = {token: index for index, token in enumerate(known, first)}
    indices = np.vectorize(lambda token: table.get(token, first - 1))(tokens(x, layer))
    result = encode(indices, mode, first + len(known))
    return weigh(result, idf, first) if mode == "tf_idf" else result


def learned(data: np.ndarray, x: np.ndarray, layer: str, mode: str) -> np.ndarray:
    return looked_up(x, *learn(tokens(data, layer).tolist(), None), layer, mode)


def reloaded(made: Any, x: np.ndarray) -> Any:
    """The layer, from the file of a model that holds it."""
    dtype = "string" if x.dtype.kind == "U" else x.dtype.name
    return saved(keras.Sequential([keras.Input(x.shape[1:], dtype=dtype), made])).layers[0]
