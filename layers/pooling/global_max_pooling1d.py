"""The maximum of each channel of a 1-D input."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import overall


@overall(1, np.nanmax)
def global_max_pooling1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GlobalMaxPooling1D(**args)(x)
