"""Displaces pixels along a smooth random field."""

from typing import Any

from keras import layers

from conformance import Dim, Tensor, values

from ..image._images import apply, pixels
from ..image._training import augmentation
from ._properties import invents_no_values
from ._warping import idle_fill


def _idle(factor: Any, scale: Any, value_range: Any, **args: Any) -> bool:
    others = (scale, value_range, args["fill_mode"], args["interpolation"])
    never = factor == (0.0, 0.0) and others != ((0.8, 1.0), (0, 255), "reflect", "bilinear")
    return never or idle_fill(**args)


def _pixels(form: str, value_range: Any, scale: Any, interpolation: str) -> Any:
    """At half scale a small image moves by a tenth of a pixel, which `nearest` rounds away."""
    if (scale, interpolation) != ((0.5, 0.5), "nearest"):
        return pixels(form, value_range)
    axes = Dim("height", min=12), Dim("width", min=14)
    return Tensor("batch", *axes, 3, values=values.uniform(*value_range))


@augmentation(
    {
        "factor": [(1.0, 1.0), (0.0, 0.0)],
        "scale": [(0.8, 1.0), (0.5, 0.5)],
        "fill_mode": ["reflect", "constant", "wrap", "nearest"],
        "interpolation": ["bilinear", "nearest"],
        "fill_value": [0.0, 0.5],
        "value_range": [(0, 255), (0, 1)],
    },
    lambda x, **_: x,
    random=lambda factor, **_: factor != (0.0, 0.0),
    illegal=_idle,
    x=_pixels,
    forms=["single", "labelled"],
    properties=[invents_no_values],
)
def random_elastic_transform(x: Any, **args: Any) -> Any:
    return apply(layers.RandomElasticTransform, x, seed=7, **args)
