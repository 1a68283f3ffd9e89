"""Turns some images of the batch grey."""

from typing import Any

from keras import layers

from ..image._images import apply, pictures
from ..image._training import augmentation
from ._colour import grey
from ._properties import each_is_one_of


def greys_or_keeps(x: Any, output: Any, variant: frozenset[str]) -> bool:
    return each_is_one_of(output, [pictures(x), grey(pictures(x))], variant)


@augmentation(
    {"factor": [1.0, 0.0, 0.5]},
    lambda x, factor: grey(x) if factor else x,
    random=lambda factor, **_: 0 < factor < 1,
    properties=[greys_or_keeps],
)
def random_grayscale(x: Any, **args: Any) -> Any:
    return apply(layers.RandomGrayscale, x, seed=7, **args)
