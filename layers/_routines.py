"""What the families of routines share. docs/cases.md describes a routine."""

import json
import operator
import tempfile
from typing import Any

import keras

from conformance import Lazy


def public(path: str) -> list[Lazy]:
    """An argument with one value, such as the class `losses.Huber`. No id shows it."""
    return [Lazy(path, lambda: operator.attrgetter(path)(keras))]


def functions(*choices: Any) -> list[Lazy]:
    """An argument that chooses a function. A repro then holds only the one that it needs."""

    def lazy(function: Any) -> Lazy:
        return Lazy(function.__name__, lambda: function)

    return list(map(lazy, choices))


def saved(model: Any, custom_objects: Any = None) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.keras")
        return keras.saving.load_model(f"{folder}/model.keras", custom_objects)


def as_made(made: Any) -> Any:
    return made


def from_config(made: Any) -> Any:
    """As a saved model does it: through JSON."""
    text = json.dumps(keras.saving.serialize_keras_object(made))
    return keras.saving.deserialize_keras_object(json.loads(text))


# The object is used as it was made, or after a round trip of its config.
COPIES = {"copy": functions(as_made, from_config)}
