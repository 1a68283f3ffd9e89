"""The mean of each channel of a 2-D input."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import overall


@overall(2, np.nanmean)
def global_average_pooling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GlobalAveragePooling2D(**args)(x)
