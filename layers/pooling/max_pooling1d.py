"""The maximum of each 1-D window."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import windowed


@windowed(1, np.nanmax)
def max_pooling1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.MaxPooling1D(**args)(x)
