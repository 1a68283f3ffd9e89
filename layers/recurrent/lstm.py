"""Long short-term memory."""

from typing import Any

from keras import layers

from ._family import apply, sequence_layer


@sequence_layer("LSTM", smoke=True)
def lstm(x: Any, **args: Any) -> Any:
    return apply(layers.LSTM, x, **args)
