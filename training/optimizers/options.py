"""The options that all optimizers share: each with every optimizer, and then with each other."""

from typing import Any

from conformance.cases.grid import Table
from conformance.layers._routines import COPIES, functions

from ._layers import constrained, dense, overwritten
from ._optimizers import optimizers, training
from ._schedules import rates
from ._ways import applied, fitted, resumed, resumed_in_fit, stateless


def bias_by_name(optimizer: Any, layer: Any) -> None:
    optimizer.exclude_from_weight_decay(var_names=["gamma", "ias"])


def kernel_by_variable(optimizer: Any, layer: Any) -> None:
    optimizer.exclude_from_weight_decay(var_list=[layer.kernel])


def both(optimizer: Any, layer: Any) -> None:
    optimizer.exclude_from_weight_decay(var_list=[layer.kernel], var_names=["bias"])


def with_gaps(steps: Any) -> Any:
    """In turn the kernel has no gradient, the bias has none, and both have one."""
    return [[None if i == t % 3 else g for i, g in enumerate(step)] for t, step in enumerate(steps)]


def _limits(args: dict[str, Any]) -> int:
    return sum(args[name] is not None for name in _CLIPPING)


def _not_one_limit(**args: Any) -> bool:
    return _limits(args) != 1


# Some steps' gradients are above each limit, and some below.
_CLIPPING = {"clipnorm": [2.0, None], "clipvalue": [None, 0.8], "global_clipnorm": [None, 3.8]}
_AVERAGING = {"use_ema": [True], "ema_momentum": [0.6]}
_EVERY = {"optimizer": optimizers()}
_ADAM = {"optimizer": optimizers("Adam")}

CASES = Table(
    [
        training("clipping", _EVERY | _CLIPPING, illegal=_not_one_limit),
        training(
            "weight_decay",
            _EVERY
            | {"weight_decay": [0.2]}
            | {"exclude": functions(bias_by_name, kernel_by_variable, both)},
        ),
        training("moving_average", _EVERY | _AVERAGING | {"ema_overwrite_frequency": [3]}),
        training("accumulation", _EVERY | {"gradient_accumulation_steps": [2]}),
        training("fixed_loss_scale", _EVERY | {"loss_scale_factor": [48.0]}),
        training("varying_rate", _EVERY | {"rate": rates("ExponentialDecay", "function")}),
        training("constraints", _EVERY | {"holder": functions(constrained)}),
        training("missing_gradients", _EVERY | {"form": functions(with_gaps)}),
        training("overwriting", _EVERY | {"holder": functions(overwritten)}),
        training(
            "overwriting_options",
            _ADAM
            | {"holder": functions(overwritten), "gradient_accumulation_steps": [None, 3]}
            | {"use_ema": [False, True], "ema_overwrite_frequency": [None, 1]},
            illegal=lambda use_ema, ema_overwrite_frequency, gradient_accumulation_steps: (
                gradient_accumulation_steps if use_ema else ema_overwrite_frequency
            ),
        ),
        training(
            "clipping_zeros",
            _ADAM | _CLIPPING | {"draw": ["zero_at_first"]},
            illegal=_not_one_limit,
        ),
        training(
            "options_together",
            # Torch has its own class for the first, and not for the second.
            {"optimizer": optimizers("SGD", "Lamb")}
            | _CLIPPING
            | {"weight_decay": [None, 0.2], "rate": [None, *rates("ExponentialDecay")]}
            | {"gradient_accumulation_steps": [None, 3], "loss_scale_factor": [None, 48.0]}
            | {"holder": functions(dense, constrained), **COPIES},
            illegal=lambda **args: _limits(args) > 1,
        ),
        training(
            "average_with_options",
            _ADAM
            | {"use_ema": [True], "ema_momentum": [0.6, 0.99]}
            | {"ema_overwrite_frequency": [None, 2, 1], "gradient_accumulation_steps": [None, 2]}
            | {"holder": functions(dense, constrained), **COPIES},
            together=[("ema_overwrite_frequency", "gradient_accumulation_steps", "holder")],
        ),
        training("average_unused", _ADAM | {"ema_momentum": [0.6], "ema_overwrite_frequency": [2]}),
        training(
            "all_options",
            _ADAM
            | _AVERAGING
            | {"global_clipnorm": [2.5], "weight_decay": [0.2], "loss_scale_factor": [48.0]}
            | {"rate": rates("ExponentialDecay")}
            | {"ema_overwrite_frequency": [2, None], "gradient_accumulation_steps": [None, 2]}
            | {"through": functions(applied, stateless, fitted, resumed, resumed_in_fit)},
            # `average_with_options` has the two together, in a way that compiles nothing.
            illegal=lambda ema_overwrite_frequency, gradient_accumulation_steps: (
                bool(ema_overwrite_frequency) == bool(gradient_accumulation_steps)
            ),
        ),
        training(
            "lasting_exclusions",
            {"optimizer": optimizers("AdamW")}
            | {"exclude": functions(bias_by_name, kernel_by_variable)}
            | {"through": functions(stateless, fitted, resumed)},
        ),
    ]
)
