"""The fully connected recurrence."""

from typing import Any

from keras import layers

from ._family import apply, sequence_layer


@sequence_layer("SimpleRNN")
def simple_rnn(x: Any, **args: Any) -> Any:
    return apply(layers.SimpleRNN, x, **args)
