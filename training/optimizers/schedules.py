"""Learning-rate schedules: the rate at each of the first steps, and in training."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._routines import COPIES, functions, public

from ._optimizers import optimizers, training
from ._schedules import FORMULAS, rates
from ._ways import applied, fitted

# Every step up to 15 comes once, so that each boundary is met at any seed.
_STEPS = Tensor(16, dtype="int32", values=lambda rng, shape: rng.permutation(shape[0]))


def as_number(step: Any) -> Any:
    return int(step)


def as_tensor(step: Any) -> Any:
    return keras.ops.convert_to_tensor(step)


def rate_at(steps: Any, make: Any, copy: Any, step: Any, **args: Any) -> Any:
    schedule = copy(make(**args))
    return np.array([keras.ops.convert_to_numpy(schedule(step(each))) for each in steps])


def _row(name: str, cls: str, vary: dict[str, Any], **options: Any) -> Grid:
    def formula(steps: Any, make: str, copy: str, step: str, **args: Any) -> Any:
        return np.array([FORMULAS[cls](int(each), **args) for each in steps])

    about = f"optimizers.schedules.{cls}"
    vary = {"make": public(about), **vary, **COPIES, "step": functions(as_tensor, as_number)}
    return routine(
        rate_at,
        name,
        {"steps": _STEPS},
        vary=vary,
        formula=formula,
        about=[about],
        **options,
        differentiable=False,
    )


def _about(rate: str) -> list[str]:
    name = {"subclass": "LearningRateSchedule"}.get(rate, rate)
    return ["optimizers.SGD"] if rate == "function" else [f"optimizers.schedules.{name}"]


_FIRST = {"initial_learning_rate": [0.3, 0.02]}
_DECAY = _FIRST | {"decay_steps": [3, 5], "decay_rate": [0.6, 1.2], "staircase": [False, True]}

CASES = Table(
    [
        _row("exponential_decay", "ExponentialDecay", _DECAY),
        _row("inverse_time_decay", "InverseTimeDecay", _DECAY),
        _row(
            "piecewise_constant_decay",
            "PiecewiseConstantDecay",
            {
                "boundaries": [[2, 7, 8], [0, 5, 11], [4]],
                "values": [[0.3, 0.1, 0.5, 0.02], [0.3, 0.1]],
            },
            illegal=lambda boundaries, values: len(values) != len(boundaries) + 1,
        ),
        _row(
            "polynomial_decay",
            "PolynomialDecay",
            _FIRST
            | {"decay_steps": [5, 3], "end_learning_rate": [0.0001, 0.1]}
            | {"power": [1.0, 0.5, 2.0], "cycle": [False, True]},
        ),
        _row(
            "cosine_decay",
            "CosineDecay",
            # The docstring's example of a warmup starts from the integer 0.
            {"initial_learning_rate": [0.3, 0], "decay_steps": [9, 5], "alpha": [0.0, 0.2]}
            | {"warmup_target": [None, 0.5], "warmup_steps": [0, 4]},
            illegal=lambda initial_learning_rate, warmup_target: (
                not (initial_learning_rate or warmup_target)
            ),
            together=[("initial_learning_rate", "warmup_target", "warmup_steps", "copy")],
        ),
        _row(
            "cosine_decay_restarts",
            "CosineDecayRestarts",
            _FIRST
            | {"first_decay_steps": [2, 3], "t_mul": [2.0, 1.0, 1.5, 3.0]}
            | {"m_mul": [1.0, 0.6], "alpha": [0.0, 0.2]},
        ),
        training(
            "scheduled_training",
            {
                "optimizer": optimizers("SGD"),
                "rate": rates(),
                "through": functions(applied, fitted),
            },
            about=_about,
        ),
    ]
)
