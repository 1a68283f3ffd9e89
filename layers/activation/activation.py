"""Every activation function that Keras offers by name, and one as an object."""

from typing import Any

from keras import KerasTensor, activations, layers

from conformance import Lazy, Tensor, case, values

from .._activations import ACTIVATIONS


def out_of_range(activation: str, variant: frozenset[str]) -> bool:
    """Whether the variant would make the output all zeros, mostly infinite, or lie on a jump."""
    if "edges" in variant:
        return activation == "hard_shrink"
    return ("small" in variant and "shrink" in activation) or (
        "large" in variant and activation == "exponential"
    )


@case(
    x=Tensor("batch", "steps", 6, values=values.normal(0, 3)),
    vary={"activation": [*filter(None, ACTIVATIONS), Lazy("function", lambda: activations.mish)]},
    illegal=out_of_range,
    formula=lambda x, activation: ACTIVATIONS[activation.replace("function", "mish")](x),
    masking=True,
    smoke=True,
)
def activation(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.Activation(**args)(x)
