"""Weights that a model makes in its first call, though it says that it is built.

Keras marks a subclassed model as built even when it could not build its layers. If that happens
while a file loads, it only warns, and those layers draw new weights in place of the saved ones.
"""

from typing import Any

import keras

from ...worker.build import all_layers


def may_make_weights(model: Any) -> bool:
    """Only a call tells, since a layer that the model never uses is unbuilt too."""
    return model.built and not all(layer.built for layer in all_layers(model))


def why_lost(model: Any, loaded: list[Any]) -> str:
    """Ask after a call. It is empty if the model has no weights but those that were `loaded`."""
    old = set(map(id, loaded))
    late = [each for each in model.layers if not old.issuperset(map(id, each.weights))]
    names = ", ".join(f"'{layer.name}'" for layer in late)
    return names and (
        f"On {keras.config.backend()}, Keras loads the model without the weights of {names},"
        " since it cannot build those layers. Give the model's class a `build` method that"
        " builds them"
    )
