"""Shows the mask that a tensor carries, as the next layer gets it."""

from typing import Any

import keras


class Probe(keras.Layer):
    """Returns 1 at each kept step and 0 at the others, or -1 for each row if it gets no mask."""

    def call(self, x: Any, mask: Any = None) -> Any:
        if mask is None:
            return keras.ops.full((x.shape[0],), -1, "int32")
        return keras.ops.cast(mask, "int32")
