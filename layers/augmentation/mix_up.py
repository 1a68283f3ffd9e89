"""Blends each image with another of the batch."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, near, pictures
from ..image._training import augmentation


def blends_two_rows(x: Any, output: Any, variant: frozenset[str]) -> bool:
    """Labels and masks are mixed with the same partner, and in the same share, as their image."""
    before, after = (v[:3] if isinstance(v, list) else [pictures(v)] for v in (x, output))

    def fits(row: int, other: int) -> bool:
        step = before[0][other] - before[0][row]
        share = np.sum((after[0][row] - before[0][row]) * step) / max(np.sum(step**2), 1e-30)
        return all(
            near(new[row], old[row] + np.clip(share, 0, 1) * (old[other] - old[row]), variant)
            for old, new in zip(before, after, strict=True)
        )

    rows = range(len(before[0]))
    return all(any(fits(row, other) for other in rows) for row in rows)


@augmentation(
    {"alpha": [0.2, 0.9]},
    forms=["single", "labelled", "xyxy"],
    properties=[blends_two_rows],
    mixes_rows=True,
)
def mix_up(x: Any, **args: Any) -> Any:
    return apply(layers.MixUp, x, seed=7, **args)
