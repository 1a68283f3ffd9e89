"""Inverts the pixels above a threshold."""

from typing import Any

import numpy as np
from keras import layers

from ._images import apply, from_bytes, levels, near, pictures, stays_in_range, to_bytes
from ._training import augmentation, spread_out


def _solarize(
    x: np.ndarray, addition_factor: Any, threshold_factor: Any, value_range: Any
) -> np.ndarray:
    raised = np.minimum(to_bytes(x, value_range) + 255 * np.max(addition_factor), 255)
    above = raised >= 255 * np.max(threshold_factor)
    return from_bytes(np.where(above, 255 - raised, raised), value_range)


def inverts_all_above_the_range(
    x: Any, output: Any, training: bool, variant: frozenset[str], **args: Any
) -> bool | None:
    if not training or args["addition_factor"] or args["threshold_factor"] != 0.4:
        return None
    before, after = (to_bytes(pictures(v), args["value_range"]) for v in (x, output))
    kept = (before < 0.4 * 255 + 1) & (np.abs(after - before) < np.abs(after - 255 + before))
    return near(after, np.where(kept, before, 255 - before), variant)


@augmentation(
    {
        "addition_factor": [0.0, (0.2, 0.2)],
        "threshold_factor": [0.0, (0.6, 0.6), 0.4],
        "value_range": [(0, 255), (-1, 1)],
    },
    _solarize,
    random=lambda addition_factor, threshold_factor, **_: spread_out(
        addition_factor, threshold_factor
    ),
    x=levels,
    properties=[stays_in_range, inverts_all_above_the_range],
)
def solarization(x: Any, **args: Any) -> Any:
    return apply(layers.Solarization, x, seed=7, **args)
