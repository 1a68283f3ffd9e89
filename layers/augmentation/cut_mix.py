"""Pastes a patch of another image of the batch."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, between, pictures
from ..image._training import augmentation


def pastes_one_rectangle(x: Any, output: Any, variant: frozenset[str]) -> bool | None:
    if any("16" in name for name in variant):
        return None  # Rounding hides which pixels were kept.
    for own, image in zip(pictures(x), pictures(output), strict=True):
        pasted = np.any(image != own, axis=-1)
        patch = np.outer(pasted.any(axis=1), pasted.any(axis=0))[..., None]
        if not any(np.array_equal(image, np.where(patch, other, own)) for other in pictures(x)):
            return False
    return True


def mixes_labels(x: Any, output: Any, variant: frozenset[str]) -> bool | None:
    return between(output[1], x[1].min(0), x[1].max(0), variant) if isinstance(x, list) else None


@augmentation(
    {"factor": [1.0, (0.5, 0.8)]},
    forms=["single", "labelled"],
    properties=[pastes_one_rectangle, mixes_labels],
    mixes_rows=True,
    random=lambda form: form != "single",  # One image is mixed with itself.
)
def cut_mix(x: Any, **args: Any) -> Any:
    return apply(layers.CutMix, x, seed=7, **args)
