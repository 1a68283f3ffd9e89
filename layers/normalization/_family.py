"""What the normalizations share: inputs that suit an `axis`, and moments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from conformance import Tensor, case, values

Axis = int | Sequence[int]


def positions(axis: Axis, rank: int) -> tuple[int, ...]:
    return tuple(sorted(int(each) % rank for each in np.atleast_1d(axis)))


def misses_the_features(axis: Axis, rank: int) -> bool:
    """Whether `axis` names the batch, an axis that is not there, or one axis twice."""
    named = positions(axis, rank)
    return bool(np.abs(axis).max() >= rank or len(set(named)) < len(named))


def static_along(axis: Axis, rank: int) -> Tensor:
    """Only the axes that the weights span have a fixed size."""
    sizes = dict(zip(positions(axis, rank), (6, 4), strict=False))
    names = ["batch", "steps", "width", "depth"][:rank]
    return Tensor(*(sizes.get(position, name) for position, name in enumerate(names)))


def along(weight: np.ndarray, x: np.ndarray, axis: Axis) -> np.ndarray:
    named = positions(axis, x.ndim)
    return weight.reshape([size if i in named else 1 for i, size in enumerate(x.shape)])


def standardized(x: np.ndarray, axes: tuple[int, ...], epsilon: float) -> np.ndarray:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def affine(
    x: np.ndarray, weights: list[np.ndarray], axis: Axis, scale: bool = True, center: bool = True
) -> np.ndarray:
    gamma = along(weights[0], x, axis) if scale else 1
    return x * gamma + (along(weights[int(scale)], x, axis) if center else 0)


AFFINE: dict[str, list[Any]] = {
    "epsilon": [1e-3, 0.25],
    "center": [True, False],
    "scale": [True, False],
}


def beyond_float16(formula: Callable[..., np.ndarray]) -> Any:
    """For layers that take their input uncast, so that mixed precision does not overflow."""
    return case(
        x=Tensor("batch", "steps", 6, values=values.normal(0, 1e5)),
        illegal=lambda variant: bool(variant - {"mixed_float16"}),
        formula=formula,
    )
