"""What the pooling layers share, whatever their rank. `reduce` is `np.nanmean` or `np.nanmax`."""

from typing import Any

import numpy as np

from conformance import Tensor, case

from .._windows import Reduce, image, pool, pool_adaptively, uneven

CHANNELS = 4


def windowed(rank: int, reduce: Reduce, **options: Any) -> Any:
    def x(pool_size: Any, padding: str) -> Tensor:
        return image(rank, CHANNELS, pool_size if padding == "valid" else 1)

    def formula(x: np.ndarray, pool_size: Any, strides: Any, padding: str) -> np.ndarray:
        return pool(x, reduce, pool_size, strides, padding)

    return case(
        x=x,
        vary={
            "pool_size": [2, 3, uneven(rank, 4, 1, 2)],
            "strides": [None, 1, 2, uneven(rank, 3, 1, 2)],
            "padding": ["valid", "same"],
        },
        together=[("pool_size", "strides", "padding")],
        spatial=rank,
        formula=formula,
        **options,
    )


def adaptive(rank: int, reduce: Reduce) -> Any:
    return case(
        x=lambda output_size: image(rank, CHANNELS, output_size),
        vary={"output_size": [2, 1, uneven(rank, 3, 1, 2)]},
        spatial=rank,
        formula=lambda x, output_size: pool_adaptively(x, reduce, output_size),
    )


def overall(rank: int, reduce: Reduce, masking: bool = False) -> Any:
    def formula(x: np.ndarray, x_mask: np.ndarray | None, keepdims: bool) -> np.ndarray:
        kept = x if x_mask is None else np.where(x_mask[..., None], x, np.nan)
        return reduce(kept, axis=tuple(range(1, rank + 1)), keepdims=keepdims)

    return case(
        x=image(rank, CHANNELS),
        vary={"keepdims": [False, True]},
        # This variant has no fully masked row, whose mean would be 0/0.
        illegal=lambda variant: "masked" in variant,
        spatial=rank,
        formula=formula,
        masking=masking,
        output_mask=lambda: None,
    )
