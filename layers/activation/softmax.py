"""Turns scores into probabilities, along one axis or several."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers
from scipy import special

from conformance import Tensor, case

from ._family import features


def inputs(mask: str | None) -> list[Tensor]:
    masks: dict[str, tuple[Any, ...]] = {
        "whole": ("batch", "steps", 6),
        "broadcast": ("batch", 1, 6),
    }
    return [features(3), *([Tensor(*masks[mask], dtype="bool")] if mask else [])]


def formula(x: list[np.ndarray], axis: Any) -> np.ndarray:
    kept = x[1] if len(x) > 1 else True
    scores = np.where(kept, x[0], -np.inf)
    return np.where(kept, special.softmax(scores, axis=tuple(np.atleast_1d(axis))), 0)


@case(
    x=inputs,
    vary={"axis": [-1, 1, (1, 2), [-2]], "mask": [None, "whole", "broadcast"]},
    formula=formula,
)
def softmax(x: list[KerasTensor], mask: str | None, **args: Any) -> KerasTensor:
    return layers.Softmax(**args)(x[0], mask=x[1] if mask else None)
