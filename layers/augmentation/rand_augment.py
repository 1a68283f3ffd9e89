"""Applies augmentations drawn at random."""

from typing import Any

from keras import layers

from ..image._images import call
from ._chains import chain


@chain
def rand_augment(x: Any, tuned: bool, form: str, training: bool, **args: Any) -> Any:
    if tuned:
        args.update(num_ops=1, factor=0.2, interpolation="nearest")
    # Without `training=False`, exports trace the training graph, on which tf2onnx spends over five
    # minutes.
    return call(layers.RandAugment(seed=7, **args), x, form, training=training)
