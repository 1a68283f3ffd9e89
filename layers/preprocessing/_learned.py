"""For layers whose own weights are what is under test."""

from typing import Any


def keep_weights(layer: Any) -> None:
    """Seeded weights replace every float variable but those with "state" in their name."""
    for variable in layer.weights:
        attribute = "_name" if hasattr(variable, "_name") else "name"
        setattr(variable, attribute, f"{variable.name}_state")
