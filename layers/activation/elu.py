"""The exponential linear unit."""

from typing import Any

from keras import KerasTensor, layers

from conformance import case

from .. import _activations
from ._family import features


@case(
    x=features,
    vary={"alpha": [1.0, 0.4, 2], "rank": [3, 2]},
    formula=lambda x, alpha: _activations.elu(x, alpha),
    masking=True,
)
def elu(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.ELU(**args)(x)
