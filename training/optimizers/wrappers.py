"""Optimizers that drive other optimizers, and one that a user has written."""

from typing import Any

import keras
import numpy as np

from conformance import Lazy
from conformance.cases.grid import Table
from conformance.layers._routines import functions

from ._layers import STEPS, dense
from ._optimizers import optimizers, settings, training
from ._training import report, trained
from ._ways import (
    after_a_trial,
    applied,
    as_pairs,
    by_step,
    fitted,
    handed_over,
    outcome,
    resumed,
    resumed_in_fit,
    stateless,
)


def loss_scaled(
    start: Any,
    gradients: Any,
    inner_optimizer: Any,
    through: Any,
    draw: str,
    initial_scale: float,
    dynamic_growth_steps: int,
    **options: Any,
) -> Any:
    inner = inner_optimizer[0](**inner_optimizer[1], **options)
    optimizer = keras.optimizers.LossScaleOptimizer(inner, initial_scale, dynamic_growth_steps)
    return outcome(start, *through(optimizer, dense(start), by_step(gradients)))


def _loss_scaled(
    start: Any,
    gradients: Any,
    inner_optimizer: str,
    initial_scale: float,
    dynamic_growth_steps: int,
    **args: Any,
) -> Any:
    """A step that is not finite is left out, and halves the scale. A run of others doubles it."""
    finite = [all(np.isfinite(g).all() for g in step) for step in zip(*gradients, strict=True)]
    scale, run = initial_scale, 0
    for is_finite in finite:
        scale, run = (scale, run + 1) if is_finite else (scale / 2, 0)
        if run == dynamic_growth_steps:
            scale, run = scale * 2, 0
    kept = [each[finite] for each in gradients]
    weights = trained(start, kept, inner_optimizer, **settings(inner_optimizer) | args)
    return report(
        start, weights, sum(finite) // (args.get("gradient_accumulation_steps") or 1), scale
    )


def by_pattern(kernels: Any, others: Any) -> Any:
    return keras.optimizers.OptimizerMap(others, {".*/kernel": kernels})


def by_exact_path(kernels: Any, others: Any) -> Any:
    """An exact path goes before a pattern, and a pattern must match a whole path."""
    chosen = keras.optimizers.OptimizerMap(keras.optimizers.SGD(), {"body": keras.optimizers.SGD()})
    chosen["body/.*"], chosen["body/kernel"] = others, kernels
    return chosen


def by_function(kernels: Any, others: Any) -> Any:
    return lambda variable: kernels if variable.ndim == 2 else others


def shared_out(
    start: Any, gradients: Any, pair: Any, optimizer_map: Any, through: Any, loss_scale_factor: Any
) -> Any:
    """The wrapper's loss scale replaces those of its optimizers."""
    chosen = optimizer_map(*(make(**args, loss_scale_factor=5.0) for make, args in pair))
    optimizer = keras.optimizers.MultiOptimizer(chosen, loss_scale_factor)
    return outcome(start, *through(optimizer, dense(start), by_step(gradients)))


_PAIR: dict[str, dict[str, Any]] = {
    "Adam": settings("Adam") | {"global_clipnorm": 3.0},
    "SGD": settings("SGD") | {"use_ema": True, "ema_momentum": 0.6},
}
_PAIRS = [Lazy("Adam+SGD", lambda: [(getattr(keras.optimizers, n), a) for n, a in _PAIR.items()])]


def _shared_out(start: Any, gradients: Any, loss_scale_factor: Any) -> Any:
    parts = zip(start, gradients, _PAIR.items(), strict=True)
    weights = [trained([w], [g], name, **args)[0] for w, g, (name, args) in parts]
    return report(start, weights, STEPS, loss_scale_factor or 1.0)


def subclassed(start: Any, gradients: Any, through: Any, **args: Any) -> Any:
    class Momentum(keras.optimizers.Optimizer):
        def build(self, variables: Any) -> None:
            super().build(variables)
            self.velocities = [self.add_variable_from_reference(v) for v in variables]

        def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
            velocity = self.velocities[self._get_variable_index(variable)]
            self.assign(velocity, 0.6 * velocity)
            self.assign_sub(velocity, learning_rate * gradient)
            self.assign_add(variable, velocity)

    return outcome(start, *through(Momentum(**args), dense(start), by_step(gradients)))


def _subclassed(start: Any, gradients: Any, **args: Any) -> Any:
    return report(start, trained(start, gradients, "SGD", momentum=0.6, **args), STEPS, 1.0)


_SCALING: dict[str, Any] = {
    "function": loss_scaled,
    "formula": _loss_scaled,
    "about": ["optimizers.LossScaleOptimizer"],
}
_SHARING: dict[str, Any] = {
    "function": shared_out,
    "formula": _shared_out,
    "about": ["optimizers.MultiOptimizer", "optimizers.OptimizerMap"],
}
_ONE_SCALE = {"draw": ["infinite_once"], "initial_scale": [48.0], "dynamic_growth_steps": [2]}

CASES = Table(
    [
        training(
            "loss_scale_optimizer",
            {"inner_optimizer": optimizers("SGD"), "through": functions(applied, stateless)}
            | {"draw": ["normal", "infinite_once", "nan_twice"]}
            | {"initial_scale": [2.0**15, 48.0], "dynamic_growth_steps": [2000, 3, 1]},
            **_SCALING,
        ),
        training(
            "loss_scale_ways",
            {"inner_optimizer": optimizers("Adam"), **_ONE_SCALE}
            | {"through": functions(fitted, after_a_trial, handed_over, resumed, resumed_in_fit)},
            **_SCALING,
        ),
        training(
            "loss_scale_options",
            {"inner_optimizer": optimizers("Nadam"), **_ONE_SCALE}
            # The inner optimizer's own scale is switched off.
            | {"loss_scale_factor": [5.0], "clipnorm": [2.0], "weight_decay": [0.2]}
            | {"use_ema": [True], "ema_momentum": [0.6], "gradient_accumulation_steps": [2]}
            | {"through": functions(applied, fitted)},
            **_SCALING,
        ),
        training(
            "multi_optimizer",
            {"pair": _PAIRS, "optimizer_map": functions(by_pattern, by_exact_path, by_function)}
            | {"through": functions(applied, as_pairs, stateless)}
            | {"loss_scale_factor": [None, 48.0]},
            **_SHARING,
        ),
        training(
            "multi_optimizer_ways",
            {"pair": _PAIRS, "optimizer_map": functions(by_pattern, by_exact_path)}
            | {"through": functions(fitted, handed_over, resumed, resumed_in_fit)}
            | {"loss_scale_factor": [48.0]},
            # Exact paths are those of the bare layer, and a model may add to them.
            illegal=lambda optimizer_map, through: (
                optimizer_map == "by_exact_path" and through != "handed_over"
            ),
            **_SHARING,
        ),
        training(
            "subclass",
            {"learning_rate": [0.3], "weight_decay": [0.2], "clipnorm": [2.0]}
            | {"through": functions(applied, stateless, fitted)},
            subclassed,
            formula=_subclassed,
            about=["optimizers.Optimizer"],
        ),
    ]
)
