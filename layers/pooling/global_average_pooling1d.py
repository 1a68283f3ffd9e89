"""The mean of each channel of a 1-D input."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from ._family import overall


@overall(1, np.nanmean, masking=True)
def global_average_pooling1d(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.GlobalAveragePooling1D(**args)(x)
