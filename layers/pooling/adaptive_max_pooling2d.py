"""The maximum of each of a fixed number of 2-D bins."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import adaptive


@adaptive(2, np.nanmax)
def adaptive_max_pooling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AdaptiveMaxPooling2D(**args)(x)
