"""What the element-wise merges share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance import Tensor, case

_SECOND = {
    "same": Tensor("batch", "steps", 4),
    "one_feature": Tensor("batch", "steps", 1),
    "one_step": Tensor("batch", 1, 4),
    "lower_rank": Tensor("batch", 4),
}


def _inputs(second: str, count: int) -> list[Tensor]:
    return [_SECOND["same"], _SECOND[second], _SECOND["same"]][:count]


def mask_cannot_broadcast(second: str, variant: frozenset[str]) -> bool:
    return second in ("one_step", "lower_rank") and any("mask" in name for name in variant)


def elementwise(
    merge: Callable[..., np.ndarray],
    counts: tuple[int, ...] = (2, 3),
    neutral: float = 0.0,
    **options: Any,
) -> Any:
    """A masked step counts as `neutral`. Where every input is masked, the output is zero."""

    def formula(x: list[np.ndarray], x_mask: list[Any]) -> np.ndarray:
        arrays = np.broadcast_arrays(*(each if each.ndim == 3 else each[:, None] for each in x))
        if x_mask[0] is None:
            return merge(arrays, axis=0)
        kept = np.stack(x_mask)[..., None]
        return np.where(kept.any(0), merge(np.where(kept, arrays, neutral), axis=0), 0)

    return case(
        x=_inputs,
        vary={"second": list(_SECOND), "count": list(counts)},
        formula=formula,
        masking=True,
        output_mask=lambda x_mask: np.any(x_mask, axis=0),
        **{"illegal": mask_cannot_broadcast} | options,
    )
