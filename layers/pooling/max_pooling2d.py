"""The maximum of each 2-D window."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import windowed


@windowed(2, np.nanmax, smoke=True)
def max_pooling2d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.MaxPooling2D(**args)(x)
