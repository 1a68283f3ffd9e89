"""The grid of a layer that returns its input in inference, and changes it in training."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from conformance import case
from conformance.cases.grid import call_by_name

from ._images import in_any_form, pixels

# Training is slow, so it gets only these variants, which cover each kind of layout and precision.
VARIANTS = ("channels_first", "global_channels_first", "bfloat16", "mixed_float16")


def spread_out(*factors: Any) -> bool:
    """Whether any of these is a range to draw from, and not a single point."""
    return any(f[0] != f[1] if isinstance(f, tuple) else bool(f) for f in factors)


def augmentation(
    vary: dict[str, list[Any]],
    change: Callable[..., Any] | None = None,
    *,
    random: Callable[..., bool] | None = None,
    forms: Sequence[str] = ("single", "xyxy"),
    variants: Sequence[str] = VARIANTS,
    moves: bool = False,
    in_inference: Callable[..., np.ndarray] | None = None,
    illegal: Callable[..., bool] | None = None,
    **options: Any,
) -> Any:
    """`change` is the formula for a batch of images in training, wherever `random` is false.

    `random` and `illegal` get every varied argument. `random` defaults to "there is no formula".
    """
    trained = change and in_any_form(change, moves=moves)

    def is_illegal(form: str, variant: frozenset[str], training: bool, **args: Any) -> bool:
        changed = any(args[name] != choices[0] for name, choices in vary.items())
        if not training:  # Arguments then change nothing.
            return changed or form != "batch" or not variant <= {"batch_only"}
        if not variant <= {"training", *variants}:
            return True
        # The form is unpacked before any other argument is read.
        return (changed and form != "batch") or bool(illegal and illegal(**args))

    def is_random(training: bool, **args: Any) -> bool:
        return training and (call_by_name(random, args, {}) if random else change is None)

    def formula(x: Any, training: bool, **args: Any) -> Any:
        if not training:
            return in_inference(x, **args) if in_inference else x
        return trained(x, **args) if trained else None

    return case(
        vary=vary | {"form": ["batch", *forms]},
        illegal=is_illegal,
        random=is_random,
        formula=formula,
        spatial=2,
        training=True,
        **{"x": pixels} | options,
    )
