"""Gradient descent in float64 NumPy, on any forward pass."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._model import RATE

# Each entry of a batch's logs is a total and what it is divided by, so that batches add up.
Totals = dict[str, tuple[float, float]]
Logs = dict[str, float]
# From the weights, the state, the rows of a batch and whether it trains, to logs and a new state.
Forward = Callable[[list[np.ndarray], Any, np.ndarray, bool], tuple[Totals, Any]]

_NUDGE = 1e-6


@dataclass
class Reference:
    """Its gradients are central differences, which are good to about ten digits."""

    forward: Forward
    weights: list[np.ndarray]
    state: Any = None
    frozen: Sequence[int] = ()  # Places in `weights`.

    def run(self, batches: Iterable[np.ndarray], training: bool) -> Logs:
        """One epoch, or one evaluation. A batch is logged before the step that it causes."""
        seen = []
        for rows in batches:
            totals, state = self.forward(self.weights, self.state, rows, training)
            if training:
                self.weights = [
                    weight if place in self.frozen else weight - RATE * self._slope(place, rows)
                    for place, weight in enumerate(self.weights)
                ]
            self.state = state
            seen.append(totals)
        sums = {name: np.sum([totals[name] for totals in seen], axis=0) for name in seen[0]}
        return {name: total / count for name, (total, count) in sums.items()}

    def outcome(self, logs: Sequence[Logs]) -> dict[str, Any]:
        """As `_model.outcome` gives it."""
        return {"logs": history(logs), "weights": np.concatenate(self.weights, axis=None)}

    def _slope(self, place: int, rows: np.ndarray) -> np.ndarray:
        weight = self.weights[place]

        def loss(change: np.ndarray) -> float:
            weights = [*self.weights[:place], weight + change, *self.weights[place + 1 :]]
            total, count = self.forward(weights, self.state, rows, True)[0]["loss"]
            return total / count

        changes = _NUDGE * np.eye(weight.size).reshape(-1, *weight.shape)
        return np.reshape([loss(c) - loss(-c) for c in changes], weight.shape) / (2 * _NUDGE)


def history(logs: Sequence[Logs]) -> dict[str, np.ndarray]:
    names = sorted({name for each in logs for name in each})
    return {name: np.array([each[name] for each in logs if name in each]) for name in names}


def in_batches(stop: int, size: int, start: int = 0) -> list[np.ndarray]:
    return [np.arange(first, min(first + size, stop)) for first in range(start, stop, size)]


def regression_totals(errors: np.ndarray, w: np.ndarray) -> Totals:
    """For the loss and the metrics of `_model.compiled`.

    A loss is divided by the number of rows, and a weighted metric by the sum of their weights.
    """
    squares = (w * np.square(errors).mean(axis=-1)).sum()
    return {
        "loss": (squares, w.size),
        "mae": (np.abs(errors).mean(axis=-1).sum(), w.size),
        "mse": (squares, w.sum()),
    }


def regression(x: Any, y: Any, w: Any, kernel: Any, bias: Any) -> Reference:
    """The twin of `_model.linear`. `w` is `None` if the rows have no weights."""
    w = np.ones(len(x)) if w is None else w

    def forward(weights: Any, state: None, rows: np.ndarray, training: bool) -> tuple[Totals, None]:
        return regression_totals(x[rows] @ weights[0] + weights[1] - y[rows], w[rows]), None

    return Reference(forward, [kernel, bias])
