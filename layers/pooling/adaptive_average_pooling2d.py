"""The mean of each of a fixed number of 2-D bins."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import adaptive


@adaptive(2, np.nanmean)
def adaptive_average_pooling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AdaptiveAveragePooling2D(**args)(x)
