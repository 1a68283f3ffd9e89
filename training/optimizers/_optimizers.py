"""Each optimizer's own arguments, and the routine and formula that most grids share."""

from typing import Any

import keras

from conformance import Lazy
from conformance.cases.grid import Grid, routine
from conformance.layers._routines import as_made

from ._layers import INPUTS, STEPS, dense
from ._schedules import RATES
from ._training import report, trained
from ._ways import applied, by_step, outcome

# The first values are used wherever a grid does not vary them. They turn every term on, and are
# not the defaults, so that a config that loses one shows. Rates are high and memories short, since
# float32 holds few digits of a small change, or of 1 - 0.999.
_RATE = {"learning_rate": [0.3, 0.1]}
_BETAS = _RATE | {"beta_1": [0.7, 0.9], "beta_2": [0.8, 0.5]}
_MOMENTS = _BETAS | {"epsilon": [0.05, 1e-7]}
ARGUMENTS: dict[str, dict[str, Any]] = {
    "SGD": _RATE | {"momentum": [0.6, 0.0, 1.0], "nesterov": [True, False]},
    "RMSprop": _RATE
    | {"rho": [0.7, 0.9], "momentum": [0.6, 0.0]}
    | {"epsilon": [1e-30, 0.05], "centered": [True, False]},
    "Adagrad": _RATE | {"initial_accumulator_value": [0.5, 0.0], "epsilon": [0.05, 1e-7]},
    "Adadelta": {"learning_rate": [0.7, 1.0], "rho": [0.7, 0.95], "epsilon": [0.05, 0.01]},
    "Adam": _MOMENTS | {"amsgrad": [True, False]},
    "AdamW": _MOMENTS | {"amsgrad": [True, False], "weight_decay": [0.1, 0.0]},
    "Adamax": _MOMENTS,
    "Nadam": _BETAS | {"epsilon": [1e-30, 0.05]},
    "Lamb": _MOMENTS,
    "Lion": _RATE | {"beta_1": [0.7, 0.9], "beta_2": [0.4, 0.99]},
    "Ftrl": _RATE
    | {"learning_rate_power": [-0.7, -0.5, 0.0], "initial_accumulator_value": [0.5, 0.0]}
    | {"l1_regularization_strength": [0.4, 0.0], "l2_regularization_strength": [0.0, 0.6]}
    | {"l2_shrinkage_regularization_strength": [0.0, 0.3], "beta": [0.5, 0.0]},
    "Adafactor": {"learning_rate": [0.3, 0.6], "beta_2_decay": [-0.5, -0.8]}
    | {"epsilon_1": [0.05, 1e-30], "epsilon_2": [0.35, 1e-3]}
    | {"clip_threshold": [0.8, 2.0], "relative_step": [False, True]},
    "ScheduleFreeAdamW": _MOMENTS | {"warmup_steps": [3, 0, 1]},
    "Muon": _RATE
    | {"adam_beta_1": [0.7, 0.9], "adam_beta_2": [0.8, 0.5], "epsilon": [0.05, 1e-7]}
    | {"adam_lr_ratio": [0.5, 1], "weight_decay": [0.1, None], "adam_weight_decay": [0.2, None]}
    # Far from their defaults, these three make the iteration diverge.
    | {"muon_a": [3.3, 3.4445], "muon_b": [-4.7, -4.775], "muon_c": [2.0, 2.0315]}
    | {"ns_steps": [2, 5], "momentum": [0.6, 0.0], "nesterov": [False, True]}
    | {"rms_rate": [0.4, None]},
}


def settings(name: str) -> dict[str, Any]:
    return {argument: choices[0] for argument, choices in ARGUMENTS[name].items()}


def optimizers(*names: str) -> list[Lazy]:
    """An argument whose values are a class and its settings. Without names, it has every class."""

    def lazy(name: str) -> Lazy:
        return Lazy(name, lambda: (getattr(keras.optimizers, name), settings(name)))

    return list(map(lazy, names or ARGUMENTS))


def train(
    start: Any,
    gradients: Any,
    optimizer: Any,
    through: Any = applied,
    copy: Any = as_made,
    holder: Any = dense,
    form: Any = None,
    rate: Any = None,
    exclude: Any = None,
    draw: Any = None,
    **args: Any,
) -> Any:
    (make, usual), layer, steps = optimizer, holder(start), by_step(gradients)
    if rate:
        args["learning_rate"] = rate[0](**rate[1])
    optimizer = copy(make(**usual | args))
    if exclude:
        exclude(optimizer, layer)
    return outcome(start, *through(optimizer, layer, form(steps) if form else steps))


def _formula(start: Any, gradients: Any, optimizer: str, rate: Any = None, **args: Any) -> Any:
    args = settings(optimizer) | args
    weights = trained(start, gradients, optimizer, rate and RATES[rate].formula, **args)
    updates = STEPS // (args.get("gradient_accumulation_steps") or 1)
    return report(start, weights, updates, args.get("loss_scale_factor") or 1.0)


def training(name: str, vary: dict[str, Any], function: Any = train, **options: Any) -> Grid:
    usual = {"formula": _formula, "about": lambda optimizer: [f"optimizers.{optimizer}"]}
    return routine(function, name, INPUTS, vary=vary, **usual | options, differentiable=False)
