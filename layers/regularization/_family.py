"""What the noise layers share. In inference each is the identity."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from conformance import Tensor, case, values

from .._windows import AXIS_NAMES

# Far from zero, so that a dropped element cannot be taken for a kept one.
POSITIVE = values.uniform(0.5, 2)


def wide(rank: int, channels: int = 256) -> Tensor:
    """Enough channels for statistics to mean something at every size."""
    return Tensor("batch", *AXIS_NAMES.get(rank, []), channels, values=POSITIVE)


def noise(properties: Sequence[Callable[..., Any]], strength: str = "rate", **options: Any) -> Any:
    def random(training: bool, **args: Any) -> bool:
        return training and args[strength] > 0

    def illegal(training: bool, variant: frozenset[str]) -> bool:
        # Zeroed or pooled steps hide the noise from the properties.
        if training and variant & {"masked", "mask_consumed"}:
            return True
        # An identity has no precision to lose, so only the central grid has every variant.
        idle = not training and any("float16" in name for name in variant)
        spare = variant & {"static", "masked", "bfloat16", "mixed_float16"}
        return bool(idle or spare) and not options.get("smoke")

    return case(
        formula=lambda x: x,
        properties=properties,
        random=random,
        training=True,
        **{"illegal": illegal} | options,
    )


def close(found: np.ndarray, right: Any, variant: frozenset[str]) -> np.ndarray:
    room = 0.03 if any("float16" in name for name in variant) else 1e-5
    return np.isclose(found, right, rtol=room, atol=room)


def drawn_as_stated(dropped: np.ndarray, rate: float, noise_shape: Any) -> bool:
    """One draw along each axis of size 1 in `noise_shape`, and independent draws elsewhere."""
    shared = [size == 1 for size in noise_shape or [None] * dropped.ndim]
    draws = dropped[tuple(slice(1) if one else slice(None) for one in shared)]
    # Two independent slices of 64 draws are equal less than once in 10**12.
    repeated = [
        (draws == draws.take([0], axis)).all()
        for axis, size in enumerate(draws.shape)
        if size > 1 and draws.size - draws.size // size >= 64
    ]
    room = 6 * np.sqrt(draws.size * rate * (1 - rate)) + 3
    on_rate = abs(draws.sum() - draws.size * rate) <= room
    return bool((dropped == draws).all() and on_rate and not any(repeated))


def is_normal(sample: np.ndarray, deviation: float) -> bool:
    """Zero mean, this deviation and a bell's shape, along every axis, with 6 sigma of room."""
    z, room = sample / deviation, 6.5 / np.sqrt(sample.size)
    inside = np.mean(np.abs(z) < 1)
    shared = [size > 1 and np.ptp(z, axis).max() < 0.5 for axis, size in enumerate(z.shape)]
    fits = abs(z.mean()) < room and abs(z.std() - 1) < room / 2**0.5
    return bool(fits and abs(inside - 0.6827) < room / 2 and not any(shared))


def kept_elements_are_scaled_up(
    x: np.ndarray, output: np.ndarray, rate: float, training: bool, variant: frozenset[str]
) -> bool | None:
    if not training:
        return None
    return bool(((output == 0) | close(output, x / (1 - rate), variant)).all())


def whole_channels_drop_at_the_rate(output: np.ndarray, rate: float, training: bool) -> bool | None:
    if not training or not rate:
        return None
    return drawn_as_stated(output == 0, rate, [None, *[1] * (output.ndim - 2), None])


def spatial_dropout(rank: int, **options: Any) -> Any:
    return noise(
        [kept_elements_are_scaled_up, whole_channels_drop_at_the_rate],
        x=wide(rank, 64),
        vary={"rate": [0.25, 0.6], "seed": [7]},
        **options,
    )
