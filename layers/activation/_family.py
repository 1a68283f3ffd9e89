"""The input of the activation layers."""

from conformance import Tensor, values


def features(rank: int) -> Tensor:
    # Wide enough to reach both sides of every knee, such as relu6's.
    return Tensor(*["batch", "steps", "width"][: rank - 1], 6, values=values.normal(0, 3))
