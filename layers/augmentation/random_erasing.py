"""Fills a rectangle of each image."""

from typing import Any

import numpy as np
from keras import layers

from ..image._images import apply, between, near, pictures, stays_in_range
from ..image._training import augmentation
from ._properties import keeps_annotations


def fills_one_rectangle(
    x: Any, output: Any, training: bool, variant: frozenset[str], **args: Any
) -> bool | None:
    if not training or args["factor"] == (0.0, 0.0) or any("16" in name for name in variant):
        return None
    for own, image in zip(pictures(x), pictures(output), strict=True):
        erased = np.any(image != own, axis=-1)
        sides = [erased.any(axis=1), erased.any(axis=0)]
        shortest, longest = np.outer(np.sqrt(args["scale"]), erased.shape)
        if not between(
            np.array([side.sum() for side in sides]), shortest - 1, longest + 1, variant
        ):
            return False
        fill = image if args["fill_value"] is None else np.array(args["fill_value"])
        if not near(image, np.where(np.outer(*sides)[..., None], fill, own), variant):
            return False
    return True


@augmentation(
    {
        "factor": [(1.0, 1.0), (0.0, 0.0)],
        "scale": [(0.1, 0.3), (0.6, 0.6)],
        "fill_value": [None, 0.5, (0.25, 0.5, 0.75)],
        "value_range": [(0, 255), (0, 1)],
    },
    lambda x, **_: x,
    random=lambda factor, **_: factor != (0.0, 0.0),
    illegal=lambda factor, fill_value, **_: factor == (0.0, 0.0) and fill_value is not None,
    properties=[fills_one_rectangle, stays_in_range, keeps_annotations],
)
def random_erasing(x: Any, **args: Any) -> Any:
    return apply(layers.RandomErasing, x, seed=7, **args)
