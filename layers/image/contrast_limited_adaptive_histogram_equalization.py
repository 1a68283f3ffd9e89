"""Equalizes tile by tile. The documentation leaves the details open, so there is no formula."""

from typing import Any

from keras import layers

from conformance import case

from ._images import apply, levels, stays_in_range


@case(
    x=levels,
    vary={
        "tile_grid_size": [(2, 3), (8, 8)],
        "clip_limit": [4.0, 60.0, 45.5],
        "value_range": [(0, 255), (-1, 1)],
        "form": ["batch", "single"],
    },
    # bfloat16 cannot tell the 256 bins apart.
    illegal=lambda variant: bool(variant & {"bfloat16", "mixed_bfloat16"}),
    properties=[stays_in_range],
    spatial=2,
    differentiable=False,
)
def contrast_limited_adaptive_histogram_equalization(x: Any, **args: Any) -> Any:
    return apply(layers.ContrastLimitedAdaptiveHistogramEqualization, x, **args)
