"""The mean of each of a fixed number of 1-D bins."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import adaptive


@adaptive(1, np.nanmean)
def adaptive_average_pooling1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AdaptiveAveragePooling1D(**args)(x)
