"""Finds the variables that a model changes when it is called for inference."""

from collections.abc import Callable
from typing import Any

import keras


def states_of(model: Any, call: Callable[[], object]) -> dict[str, Any]:
    """By names such as `lstm_state_0`. They stay as they are, and seeds are left out."""
    with keras.StatelessScope() as scope:
        call()
    found: dict[int, tuple[str, Any]] = {}
    for layer in model._flatten_layers():  # An inner layer comes later, and has the last word.
        is_stateful = isinstance(layer, keras.layers.RNN) and layer.stateful
        # Keras keeps a recurrent layer's states out of its weights.
        states = enumerate(keras.tree.flatten(layer.states) if is_stateful else ())
        named = [
            *((f"state_{n}", each) for n, each in states),
            *((w.name, w) for w in layer.weights),
        ]
        found |= {id(v): (f"{layer.name}_{n}", v) for n, v in named if id(v) in scope.state_mapping}
    return dict(found.values())
