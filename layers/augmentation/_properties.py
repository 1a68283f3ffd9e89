"""What holds on every seed, for more than one layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..image._images import between, near, pictures


def each_is_one_of(output: Any, choices: Sequence[np.ndarray], variant: frozenset[str]) -> bool:
    """Each image may have made its own choice."""
    return all(
        any(near(image, choice[row], variant) for choice in choices)
        for row, image in enumerate(pictures(output))
    )


def blends(
    output: Any, start: np.ndarray, step: np.ndarray, limits: Any, value_range: Any, variant: Any
) -> bool:
    """Whether each image is `start + k * step`, clipped, for a `k` of its own within `limits`."""
    for image, base, change in zip(pictures(output), start, step, strict=True):
        free = (image > value_range[0]) & (image < value_range[1])
        fitted = np.sum(((image - base) * change)[free]) / max(np.sum(change[free] ** 2), 1e-30)
        if not near(
            image, np.clip(base + np.clip(fitted, *limits) * change, *value_range), variant
        ):
            return False
    return True


def changes_the_images(x: Any, output: Any, training: bool, **args: Any) -> bool | None:
    if not training or args.get("factor") == (0.0, 0.0):
        return None
    return not np.array_equal(pictures(x), pictures(output))


def keeps_annotations(x: Any, output: Any, variant: frozenset[str]) -> bool | None:
    if not isinstance(x, list):
        return None
    return all(near(new, old, variant) for new, old in zip(output[1:], x[1:], strict=True))


def invents_no_values(x: Any, output: Any, variant: frozenset[str], **args: Any) -> bool:
    """A warp interpolates between pixels and the fill; `nearest`, and a mask, only copy them."""
    fill = [args["fill_value"]] if args.get("fill_mode", "constant") == "constant" else []
    source, images = np.append(pictures(x), fill), pictures(output)
    if isinstance(x, list) and not np.isin(output[2], np.append(x[2], fill)).all():
        return False
    if args["interpolation"] == "nearest" and not any("16" in name for name in variant):
        return bool(np.isin(images, source).all())
    return between(images, source.min(), source.max(), variant)
