"""A layer that moves pixels moves their classes too, and must not blend those into new ones."""

from typing import Any

import numpy as np
from keras import layers

from conformance import Tensor, case, values

from ..image._images import HEIGHT, WIDTH, pixels
from ..image._nested import Nested

CLASSES = (0.0, 7.0)  # 0 is also what fills an empty corner.
MOVERS: dict[str, dict[str, Any]] = {
    "RandomCrop": {"height": 16, "width": 20, "seed": 7},  # Beyond every image, so it resizes.
    "CenterCrop": {"height": 16, "width": 20},
    "Resizing": {"height": 16, "width": 20},
    "RandomRotation": {"factor": (0.05, 0.2), "seed": 7},
    "RandomTranslation": {"height_factor": 0.3, "width_factor": 0.3, "seed": 7},
    "RandomZoom": {"height_factor": (0.1, 0.4), "seed": 7},
    "RandomShear": {"x_factor": (0.1, 0.4), "y_factor": (0.1, 0.4), "seed": 7},
    "RandomPerspective": {"factor": (1.0, 1.0), "scale": 0.5, "seed": 7},
    "RandomElasticTransform": {"factor": (1.0, 1.0), "scale": (0.5, 1.0), "seed": 7},
}
_STEADY = ("RandomCrop", "CenterCrop", "Resizing")


def keeps_the_classes(output: list[np.ndarray]) -> bool:
    return bool(np.all(np.abs(output[2][..., None] - CLASSES).min(-1) < 1e-3))


@case(
    x=[*pixels("labelled")[:2], Tensor("batch", HEIGHT, WIDTH, 1, values=values.one_of(CLASSES))],
    vary={"layer": list(MOVERS)},
    illegal=lambda layer, variant: (
        variant != {"training"} and bool(variant or layer != "RandomCrop")
    ),
    properties=[keeps_the_classes],
    training=True,
    random=lambda layer, training: not training or layer not in _STEADY,
)
def class_masks(x: Any, layer: str) -> Any:
    return Nested(getattr(layers, layer)(**MOVERS[layer]), "labelled")(x)
