"""The maximum of each 3-D window."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import windowed


@windowed(3, np.nanmax)
def max_pooling3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.MaxPooling3D(**args)(x)
