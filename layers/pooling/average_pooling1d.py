"""The mean of each 1-D window."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import windowed


@windowed(1, np.nanmean)
def average_pooling1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AveragePooling1D(**args)(x)
