"""Mixes chains of random augmentations. It is costly, so its arguments change together."""

from typing import Any

from keras import layers

from ..image._images import call, stays_in_range
from ..image._training import augmentation


@augmentation(
    {"tuned": [False, True], "value_range": [(0, 255), (0, 1)]},
    illegal=lambda tuned, value_range: not tuned and value_range != (0, 255),
    forms=["single"],
    variants=["channels_first"],
    properties=[stays_in_range],
    shape=lambda form, height, width, batch=1: (batch, height, width, 3)[form == "single" :],
)
def aug_mix(x: Any, tuned: bool, form: str, **args: Any) -> Any:
    if tuned:
        args.update(
            num_chains=2,
            chain_depth=1,
            alpha=0.5,
            all_ops=False,
            factor=0.2,
            interpolation="nearest",
        )
    # Left unsaid, exports trace the training graph, on which tf2onnx spends over five minutes.
    return call(layers.AugMix(seed=7, **args), x, form, training=False)
