"""One row for each example."""

from typing import Any

from keras import KerasTensor, layers

from conformance import Tensor, case


@case(
    x=lambda rank: Tensor(*["batch", "steps", "width"][: max(rank - 1, 1)], *[4][: rank - 1]),
    vary={"rank": [3, 1, 2, 4]},
    # Channels come last in the output, whatever the layout.
    formula=lambda x: x.reshape(len(x), -1),
    spatial=lambda rank: max(rank - 2, 0),
    only_moves=True,
)
def flatten(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.Flatten(**args)(x)
