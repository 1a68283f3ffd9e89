"""The losses before any reduction, from their documented or published definitions."""

import functools
import itertools
from typing import Any

import numpy as np
from scipy import special

EPSILON = 1e-7
# Probabilities are kept an epsilon away from 0 and 1, as far as float32 can do that.
_SUREST = float(np.float32(1 - EPSILON))


def absolute_percentage_error(y: Any, p: Any) -> Any:
    return 100 * np.mean(np.abs(y - p) / np.maximum(np.abs(y), EPSILON), -1)


def squared_logarithmic_error(y: Any, p: Any) -> Any:
    return np.mean((np.log1p(y.clip(EPSILON)) - np.log1p(p.clip(EPSILON))) ** 2, -1)


def huber(y: Any, p: Any, delta: float) -> Any:
    return special.huber(delta, p - y).mean(-1)


def log_cosh(y: Any, p: Any) -> Any:
    return np.mean(np.logaddexp(p - y, y - p) - np.log(2), -1)


def cosine(y: Any, p: Any, axis: int) -> Any:
    lengths = np.linalg.norm(y, axis=axis) * np.linalg.norm(p, axis=axis)
    return -np.sum(y * p, axis) / np.where(lengths == 0, 1, lengths)


def shortfall(y: Any, p: Any) -> Any:
    """How far each score is from a margin of 1. A label of 0 means -1."""
    return np.maximum(1 - np.where(y > 0, p, -p), 0)


def categorical_hinge(y: Any, p: Any) -> Any:
    return np.maximum(np.max((1 - y) * p, -1) - np.sum(y * p, -1) + 1, 0)


def kl_divergence(y: Any, p: Any) -> Any:
    return special.rel_entr(y.clip(EPSILON, 1), p.clip(EPSILON, 1)).sum(-1)


def poisson(y: Any, p: Any) -> Any:
    return np.mean(p - y * np.log(p + EPSILON), -1)


def binary(
    y: Any,
    p: Any,
    from_logits: bool,
    label_smoothing: float,
    axis: int,
    gamma: float = 0,
    alpha: float = 0,
    apply_class_balancing: bool = False,
) -> Any:
    """The focal crossentropy, which is the plain one at a `gamma` of 0."""
    y = y + label_smoothing * (0.5 - y)
    logits = p if from_logits else special.logit(p.clip(EPSILON, _SUREST))
    entropy = -y * special.log_expit(logits) - (1 - y) * special.log_expit(-logits)
    miss = y * special.expit(-logits) + (1 - y) * special.expit(logits)
    weight = alpha * y + (1 - alpha) * (1 - y) if apply_class_balancing else 1
    return np.mean(weight * miss**gamma * entropy, axis)


def categorical(
    y: Any,
    p: Any,
    from_logits: bool,
    axis: int,
    label_smoothing: float = 0,
    gamma: float = 0,
    alpha: Any = 1,
) -> Any:
    """The focal crossentropy, which is the plain one at a `gamma` of 0 and an `alpha` of 1."""
    y, p = np.moveaxis(y, axis, -1), np.moveaxis(p, axis, -1)
    y = y + label_smoothing * (1 / y.shape[-1] - y)
    if from_logits:
        logs = special.log_softmax(p, -1)
    else:  # Scores count by their shares of the total.
        logs = np.log(np.clip(p / p.sum(-1, keepdims=True), EPSILON, _SUREST))
    return -np.sum(np.asarray(alpha) * (-np.expm1(logs)) ** gamma * y * logs, -1)


def sparse(y: Any, p: Any, axis: int, ignore_class: int | None, **args: Any) -> Any:
    p = np.moveaxis(p, axis, -1)
    y = y.reshape(p.shape[:-1])
    losses = categorical(y[..., None] == np.arange(p.shape[-1]), p, axis=-1, **args)
    return np.ma.array(losses, mask=y == ignore_class)


def generalized(y: Any, p: Any, q: float) -> Any:
    return (1 - p[np.arange(len(p)), y.ravel()] ** q) / q


def tversky(y: Any, p: Any, axis: Any, alpha: float = 0.5, beta: float = 0.5) -> Any:
    """By default it is the Dice loss. Two empty regions have no overlap."""
    hits = np.sum(y * p, axis)
    total = hits + alpha * (p.sum(axis) - hits) + beta * (y.sum(axis) - hits)
    return 1 - hits / np.where(total == 0, 1, total)


def circle(
    y: Any, p: Any, gamma: float, margin: float, remove_diagonal: bool, others: Any = None
) -> Any:
    """Sun et al., 2020. A row that lacks a match or a mismatch has no loss, and does not count."""
    labels, embeddings = others or (y, p)
    cosines, same = p @ embeddings.T, y.reshape(-1, 1) == labels.ravel()
    matches = same & (np.eye(*same.shape) == 0) if remove_diagonal else same
    pulls = np.exp(-gamma * np.maximum(1 + margin - cosines, 0) * (cosines - (1 - margin)))
    pushes = np.exp(gamma * np.maximum(cosines + margin, 0) * (cosines - margin))
    pairs = np.sum(pulls * matches, 1) * np.sum(pushes * ~same, 1)
    return np.ma.array(np.log1p(pairs), mask=pairs == 0)


@functools.cache
def _alignments(frames: int, classes: int) -> dict[tuple[int, ...], list[tuple[int, ...]]]:
    """For each text, the paths that spell it once repeats are merged and blanks are dropped."""
    found: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
    for path in itertools.product(range(classes), repeat=frames):
        text = tuple(label for label, _ in itertools.groupby(path) if label)
        found.setdefault(text, []).append(path)
    return found


def ctc(y: Any, p: Any) -> Any:
    paths, frames = _alignments(*p.shape[1:]), np.arange(p.shape[1])
    rows = zip(y, special.softmax(p, -1), strict=True)
    return -np.log([c[frames, paths[tuple(text[text > 0])]].prod(1).sum() for text, c in rows])


def reduced(losses: Any, reduction: str | None, weights: Any = 1.0) -> Any:
    """Masked losses are zero, and do not count in a mean. A mean of nothing is zero."""
    counts = ~np.ma.getmaskarray(losses)
    weighted = np.ma.filled(losses, 0) * weights
    if reduction in (None, "none"):
        return weighted
    if reduction == "sum":
        return weighted.sum()
    divisor = np.sum(counts * weights if reduction == "mean_with_sample_weight" else counts)
    return weighted.sum() / (divisor or 1)
