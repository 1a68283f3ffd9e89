"""The formula of a whole training: a rule, and the options that all optimizers share."""

from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._rules import RULES, muon_leaves_to_adam

_DEFAULTS = {"learning_rate": 0.001, "use_ema": False, "ema_momentum": 0.99} | dict.fromkeys(
    (
        *("weight_decay", "clipnorm", "clipvalue", "global_clipnorm", "ema_overwrite_frequency"),
        *("loss_scale_factor", "gradient_accumulation_steps"),
        *("rate", "holder", "exclude", "form"),  # These are the cases' own.
    )
)
_SPARED = {"bias_by_name": [1], "kernel_by_variable": [0], "both": [0, 1]}


def trained(
    start: Any, gradients: Any, name: str, rate: Callable[[int], float] | None = None, **args: Any
) -> list[np.ndarray]:
    """The last weights. `rate` is a function of the count of batches, and replaces the constant."""
    rule, defaults = RULES[name]
    a = SimpleNamespace(**_DEFAULTS | defaults | args | {"rate": rate})
    weights, average = list(start), list(start)
    states = [defaultdict(float, start=w) for w in start]
    window = a.gradient_accumulation_steps or 1
    for batch in range(len(gradients[0])):
        updates, rest = divmod(batch + 1, window)
        now = rate(batch) if rate else a.learning_rate
        recent = [each[max(0, batch + 1 - window) : batch + 1] for each in gradients]
        for i, g in enumerate([] if rest else _clipped([each.mean(0) for each in recent], a)):
            if a.holder == "overwritten" and i == 1:
                weights[i] = recent[i].max(0)
            elif not (a.form == "with_gaps" and i == batch % 3):
                # Every optimizer decays apart from its rule and before it, as AdamW does.
                shrunk = weights[i] * (1 - now * _decay(name, i, weights[i], a))
                weights[i] = rule(states[i], shrunk, g, now, updates, a)
        if a.holder == "constrained":
            weights = [np.clip(weights[0], -0.4, 0.4), np.maximum(weights[1], 0)]
        if a.use_ema:
            # Keras does not say where the average starts. It is at the first update's result.
            keep = a.ema_momentum if batch >= window else 0
            average = [keep * old + (1 - keep) * w for old, w in zip(average, weights, strict=True)]
            if a.holder == "overwritten":
                average[1] = weights[1]
            if a.ema_overwrite_frequency and not rest and updates % a.ema_overwrite_frequency == 0:
                weights = list(average)
    return average if a.use_ema else weights


def _clipped(gradients: list[np.ndarray], a: Any) -> list[np.ndarray]:
    norms = [np.sqrt(np.sum(g**2)) for g in gradients]
    if a.clipvalue:
        return [np.clip(g, -a.clipvalue, a.clipvalue) for g in gradients]
    if a.clipnorm:
        return [g / max(1, norm / a.clipnorm) for g, norm in zip(gradients, norms, strict=True)]
    if a.global_clipnorm:
        return [g / max(1, np.linalg.norm(norms) / a.global_clipnorm) for g in gradients]
    return gradients


def _decay(name: str, index: int, weight: np.ndarray, a: Any) -> Any:
    if index in _SPARED.get(a.exclude, ()):
        return 0
    by_adam = name == "Muon" and muon_leaves_to_adam(weight, a)
    return (a.adam_weight_decay if by_adam else a.weight_decay) or 0


def report(start: Any, weights: Any, iterations: int, loss_scale: float) -> dict[str, Any]:
    changes = [np.ravel(new - old) for new, old in zip(weights, start, strict=True)]
    return {"change": np.concatenate(changes), "iterations": iterations, "loss_scale": loss_scale}
