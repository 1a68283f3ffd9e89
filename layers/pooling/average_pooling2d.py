"""The mean of each 2-D window."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import windowed


@windowed(2, np.nanmean, smoke=True)
def average_pooling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AveragePooling2D(**args)(x)
