"""Makes a sequence of one vector."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Tensor, case


@case(
    x=lambda features: Tensor("batch", features),
    vary={"n": [3, 1], "features": [4, "width"]},
    formula=lambda x, n: np.repeat(x[:, None], n, axis=1),
    only_moves=True,
)
def repeat_vector(x: KerasTensor, features: Any, **args: Any) -> KerasTensor:
    return layers.RepeatVector(**args)(x)
