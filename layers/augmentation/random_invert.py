"""Gives some images of the batch their complementary colours."""

from typing import Any

from keras import layers

from ..image._images import apply, pictures
from ..image._training import augmentation, spread_out
from ._properties import each_is_one_of


def inverts_or_keeps(x: Any, output: Any, value_range: Any, variant: frozenset[str]) -> bool:
    return each_is_one_of(output, [pictures(x), sum(value_range) - pictures(x)], variant)


@augmentation(
    {"factor": [(1.0, 1.0), (0.0, 0.0), 0.8], "value_range": [(0, 255), (0, 1), (-1, 1)]},
    lambda x, factor, value_range: sum(value_range) - x if factor[0] else x,
    random=lambda factor, **_: spread_out(factor),
    # A range is read only where an image is inverted.
    illegal=lambda factor, value_range: factor != (1.0, 1.0) and value_range != (0, 255),
    properties=[inverts_or_keeps],
)
def random_invert(x: Any, **args: Any) -> Any:
    return apply(layers.RandomInvert, x, seed=7, **args)
