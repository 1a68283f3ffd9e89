"""Gated recurrent unit."""

from typing import Any

from keras import layers

from ._family import apply, sequence_layer


@sequence_layer("GRU")
def gru(x: Any, **args: Any) -> Any:
    return apply(layers.GRU, x, **args)
