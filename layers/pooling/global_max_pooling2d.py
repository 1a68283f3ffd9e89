"""The maximum of each channel of a 2-D input."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import overall


@overall(2, np.nanmax)
def global_max_pooling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GlobalMaxPooling2D(**args)(x)
