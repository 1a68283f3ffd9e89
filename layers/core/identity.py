"""Returns its input, whatever the structure."""

from typing import Any

from keras import layers

from conformance import Tensor, case, values


def inputs(structure: str) -> Any:
    floats = Tensor("batch", "steps", 4, values=values.uniform(-2, 2))
    integers = Tensor("batch", 3, dtype="int32", values=values.integers(-5, 5))
    forms = {"tensor": floats, "list": [floats, integers], "dict": {"a": floats, "b": integers}}
    return forms[structure]


@case(
    x=inputs,
    vary={"structure": ["tensor", "list", "dict"]},
    formula=lambda x: x,
    masking=True,
)
def identity(x: Any, structure: str) -> Any:
    return layers.Identity()(x)
