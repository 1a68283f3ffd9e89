"""Strings to their places in a vocabulary, and back."""

from typing import Any

from keras import KerasTensor, layers

from ._lookup import Language, lookup

WORDS = Language("string", ["ant", "wasp", "bee", "émeu"], ["Ant", "moth", "z"], "", ["[UNK]", "?"])


@lookup(WORDS, {})
def string_lookup(x: KerasTensor, salt: Any, **args: Any) -> KerasTensor:
    # An older Keras has no salt.
    if salt is not None:
        args["salt"] = salt
    return WORDS.build(layers.StringLookup, **args)(x)
