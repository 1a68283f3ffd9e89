"""Images in either layout. A twin is written channels-last."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Tensor

from ._table import Function

LAYOUTS = {"data_format": ["channels_last", "channels_first"]}


def laid_out(tensor: Tensor, data_format: str, batched: bool = True) -> Tensor:
    batch, *space, channels = tensor.axes
    axes = [channels, *space] if data_format == "channels_first" else [*space, channels]
    return tensor.with_axes([batch, *axes] if batched else axes)


def in_layout(twin: Function, rank: int | None = None) -> Callable[..., np.ndarray]:
    """An image of this `rank` has no batch axis."""

    def formula(x: np.ndarray, *others: np.ndarray, data_format: str, **args: Any) -> Any:
        single, first = x.ndim == rank, data_format == "channels_first"
        x = x[None] if single else x
        if (y := twin(np.moveaxis(x, 1, -1) if first else x, *others, **args)) is None:
            return None
        y = np.moveaxis(y, x.ndim - 1, 1) if first else y
        return y[0] if single else y

    return formula
