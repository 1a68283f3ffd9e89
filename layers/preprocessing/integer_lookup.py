"""Integers to their places in a vocabulary, and back."""

from typing import Any

from keras import KerasTensor, layers

from ._lookup import Language, lookup

NUMBERS = Language("int64", [12, 36, 1138, -42], [37, 1001, -6], 0, [-1, -9])


@lookup(NUMBERS, {"oov_method": ["floormod", "farmhash"]})
def integer_lookup(x: KerasTensor, oov_method: str, salt: Any, **args: Any) -> KerasTensor:
    # An older Keras has neither argument.
    if oov_method != "floormod":
        args |= {"oov_method": oov_method, "salt": salt}
    return NUMBERS.build(layers.IntegerLookup, **args)(x)
