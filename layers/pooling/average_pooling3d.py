"""The mean of each 3-D window."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import windowed


@windowed(3, np.nanmean)
def average_pooling3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AveragePooling3D(**args)(x)
