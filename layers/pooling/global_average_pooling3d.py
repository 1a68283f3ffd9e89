"""The mean of each channel of a 3-D input."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import overall


@overall(3, np.nanmean)
def global_average_pooling3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GlobalAveragePooling3D(**args)(x)
