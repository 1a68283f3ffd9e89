"""The maximum of each channel of a 3-D input."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import overall


@overall(3, np.nanmax)
def global_max_pooling3d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GlobalMaxPooling3D(**args)(x)
