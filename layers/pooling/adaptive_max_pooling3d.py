"""The maximum of each of a fixed number of 3-D bins."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import adaptive


@adaptive(3, np.nanmax)
def adaptive_max_pooling3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.AdaptiveMaxPooling3D(**args)(x)
