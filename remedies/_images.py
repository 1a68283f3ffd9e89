"""What the remedies for crops and resizes share."""

import inspect
from typing import Any

from ._frameworks import keras, ops


def sides(x: Any, data_format: str | None) -> dict[int, Any]:
    """The height and the width, by axis."""
    is_last = (data_format or keras.config.image_data_format()) == "channels_last"
    first = len(x.shape) - 2 - is_last
    return {axis: ops.shape(x)[axis] for axis in (first, first + 1)}


def arguments(function: Any, *args: Any, **options: Any) -> dict[str, Any]:
    bound = inspect.signature(function).bind(*args, **options)
    bound.apply_defaults()
    return dict(bound.arguments)
