"""Variants: changes that apply to many layers, such as a mask. An id names them after `@`."""

import functools
from collections.abc import Iterable

Variant = frozenset[str]

POLICIES = ("float16", "bfloat16", "mixed_float16", "mixed_bfloat16")
SCALES = {"small": 1e-3, "large": 100}

# A variant takes at most one name from each axis. Ids list them in this order.
AXES: dict[str, tuple[str, ...]] = {
    "dims": ("batch_only", "static", "first_static", "static_even"),
    "layout": ("channels_first", "global_channels_first"),
    "mask": ("masked", "mask_consumed"),
    "mode": ("training",),
    "policy": POLICIES,
    "upstream": ("two_policies",),
    "scale": tuple(SCALES),
    "input": ("int32", "first_int32"),
    "values": ("edges", "infinite", "nan", "huge", "tiny", "limits"),
    "size": ("empty", "scalar", "long"),
    "call": ("in_layer", "numpy_inputs", "variable_inputs"),
}
# These are picked only at the `CROSSED` rank, which exports do not reach.
CORNERS = ("first_static", "int32", "in_layer", "first_int32")
# These hand an op what no graph can hold, so they run on `eager` alone.
OUTSIDE_GRAPHS = ("numpy_inputs", "variable_inputs")
# These too are picked at the `CROSSED` rank, and only for the built-in grids.
HARD = (*AXES["values"], *AXES["size"], *OUTSIDE_GRAPHS, "static_even", "two_policies")
NAMES = tuple(name for names in AXES.values() for name in names)


def in_order(variant: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(variant, key=NAMES.index))


def on_axis(variant: Iterable[str], axis: str) -> str | None:
    return next((name for name in variant if name in AXES[axis]), None)


def compute_dtype(variant: Iterable[str]) -> str:
    return (on_axis(variant, "policy") or "float32").removeprefix("mixed_")


@functools.cache
def is_coherent(variant: Variant) -> bool:
    # Keras's masks assume that time comes before the channels.
    clash = on_axis(variant, "layout") and on_axis(variant, "mask")
    if "two_policies" in variant and not (on_axis(variant, "mask") and on_axis(variant, "policy")):
        return False
    # Hard values are exact in float32, and a masked step would overwrite them.
    if on_axis(variant, "values") and any(on_axis(variant, a) for a in ("mask", "policy", "scale")):
        return False
    return not clash and all(len(variant.intersection(names)) <= 1 for names in AXES.values())
