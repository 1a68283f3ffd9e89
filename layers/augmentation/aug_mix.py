"""Mixes chains of random augmentations."""

from typing import Any

from keras import layers

from ..image._images import call
from ._chains import chain


@chain
def aug_mix(x: Any, tuned: bool, form: str, training: bool, **args: Any) -> Any:
    if tuned:
        args.update(
            num_chains=2,
            chain_depth=1,
            alpha=0.5,
            all_ops=False,
            factor=0.2,
            interpolation="nearest",
        )
    # Without `training=False`, exports trace the training graph, on which tf2onnx spends over five
    # minutes.
    return call(layers.AugMix(seed=7, **args), x, form, training=training)
