"""Variants: changes that apply to many layers, such as a mask. An id names them after `@`."""

import functools
from collections.abc import Iterable

Variant = frozenset[str]

POLICIES = ("float16", "bfloat16", "mixed_float16", "mixed_bfloat16")
SCALES = {"small": 1e-3, "large": 100}

# A variant takes at most one name from each axis. Ids list them in this order.
AXES: dict[str, tuple[str, ...]] = {
    "dims": ("batch_only", "static", "first_static"),
    "layout": ("channels_first", "global_channels_first"),
    "mask": ("masked", "mask_consumed"),
    "mode": ("training",),
    "policy": POLICIES,
    "scale": tuple(SCALES),
    "input": ("int32", "first_int32"),
    "call": ("in_layer",),
}
# These are picked only at the `CROSSED` rank, which exports do not reach.
CORNERS = ("first_static", "int32", "in_layer", "first_int32")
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
    return not clash and all(len(variant.intersection(names)) <= 1 for names in AXES.values())
