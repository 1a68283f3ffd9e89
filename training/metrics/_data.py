"""Labels, predictions and weights. All grids share these shapes, and so JAX's compilations.

The labels depend on the shape alone, so that the predictions, which are drawn apart from them, can
be right more often than chance. That keeps every result away from zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from conformance import Dim, Tensor
from conformance.cases.values import Domain, Shape

BATCH, STEPS, CLASSES = Dim("batch", min=3), 4, 6
AXES: dict[int, tuple[Any, ...]] = {1: (BATCH,), 2: (BATCH, CLASSES), 3: (BATCH, STEPS, CLASSES)}
Labels = Callable[[Shape], np.ndarray]


def class_ids(shape: Shape) -> np.ndarray:
    """The classes are not equally common, so that the ways to average over them differ."""
    return np.random.default_rng(1).permutation(np.arange(np.prod(shape)) % 8 % 6).reshape(shape)


def one_hot(shape: Shape) -> np.ndarray:
    return np.asarray(np.eye(CLASSES)[class_ids(shape[:-1])])


def multi_hot(shape: Shape) -> np.ndarray:
    """Two of every five labels are 1, along each axis."""
    return np.asarray(np.indices(shape).sum(axis=0) * 2 % 5 < 2)


def fixed(labels: Labels) -> Domain:
    return lambda rng, shape: labels(shape)


def ids(void: int | None = None) -> Domain:
    """Class ids, with `void` in place of the last class."""
    names = np.array([*range(CLASSES - 1), CLASSES - 1 if void is None else void])
    return lambda rng, shape: names[class_ids(shape)]


def scores(labels: Labels) -> Domain:
    """Every third row is a guess. In the others, a score is on its label's side of a half.

    No two scores along the last axis are equal. None is within 1e-4 of a multiple of 1/20, or of
    1/199, which is the distance between Keras's 200 thresholds.
    """

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        place, guess = np.indices(shape), rng.random(shape)
        wanted = np.where(place[0] % 3 == 0, guess, (labels(shape) + guess) / 2)
        return np.asarray((np.floor(wanted * 33) * 6 + place[-1] % 6 + 0.375) / 199)

    return draw


def changed(domain: Domain, change: Callable[[np.ndarray], Any]) -> Domain:
    return lambda rng, shape: change(domain(rng, shape))


def logits(domain: Domain) -> Domain:
    return changed(domain, scipy.special.logit)


def shares(domain: Domain) -> Domain:
    return changed(domain, lambda x: x / x.sum(axis=-1, keepdims=True))


def quarters(domain: Domain) -> Domain:
    """Scores of exactly 0, 1/4, 1/2, 3/4 and 1, which no backend has to round."""
    return changed(domain, lambda x: np.rint(x * 4) / 4)


def winners(domain: Domain) -> Domain:
    """The ids of the classes with the highest scores."""
    return lambda rng, shape: domain(rng, (*shape, CLASSES)).argmax(axis=-1)


def signal(gain: float, offset: float) -> Domain:
    """Noise on a pattern that all signals share, so that any two are correlated."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        pattern = np.random.default_rng(1).normal(size=shape) * np.linspace(1, 2, shape[-1])
        return gain * pattern + rng.normal(offset, 0.5, shape)

    return draw


def dense(rank: int, domain: Domain, axis: Any = -1, dtype: str = "float32") -> Tensor:
    """A value for each class. The domain draws them last, and they are moved to `axis`."""
    if axis != 1:
        return Tensor(*AXES[rank], dtype=dtype, values=domain)

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.ascontiguousarray(domain(rng, (shape[0], STEPS, CLASSES)).swapaxes(1, 2))

    return Tensor(BATCH, CLASSES, STEPS, dtype=dtype, values=draw)


def sparse(rank: int, domain: Domain, dtype: str = "int32", column: bool = False) -> Tensor:
    """One value where `dense` has one for each class."""
    return Tensor(*AXES[rank][:-1], *[1] * column, dtype=dtype, values=domain)


def pair(y_true: Tensor, y_pred: Tensor, weighed: tuple[Any, ...]) -> dict[str, Tensor]:
    """The arguments of `update_state`. `weighed` are the axes of what can have its own weight."""
    return {"y_true": y_true, "y_pred": y_pred, "sample_weight": Tensor(*weighed)}


def _uneven(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Quarters, whose sums are exact. Every seventh is 0, which masks its value."""
    kept = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 7 != 4
    return np.asarray(rng.choice([0.5, 0.75, 1.25, 1.5, 2.25], shape) * kept)


def _twos(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return np.asarray(1 + np.arange(shape[0]) % 2)


def weights(weighting: str, weighed: tuple[Any, ...]) -> Tensor:
    column = (BATCH, *[1] * (len(weighed) - 1))
    axes = {"scalar": (), "column": column, "each": weighed}.get(weighting, (BATCH,))
    return Tensor(*axes, values=_twos if weighting == "twos" else _uneven)
