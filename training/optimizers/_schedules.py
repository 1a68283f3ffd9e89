"""The rate at each step, from the docstring of each schedule, and the rates that optimizers get."""

import bisect
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras

from conformance import Lazy


def _periods(step: int, decay_steps: int, staircase: bool) -> float:
    return step // decay_steps if staircase else step / decay_steps


def _half_wave(share: float) -> float:
    return (1 + math.cos(math.pi * share)) / 2


def exponential(
    step: int,
    initial_learning_rate: float,
    decay_steps: int,
    decay_rate: float,
    staircase: bool = False,
) -> Any:
    return initial_learning_rate * decay_rate ** _periods(step, decay_steps, staircase)


def inverse_time(
    step: int,
    initial_learning_rate: float,
    decay_steps: int,
    decay_rate: float,
    staircase: bool = False,
) -> float:
    return initial_learning_rate / (1 + decay_rate * _periods(step, decay_steps, staircase))


def piecewise(step: int, boundaries: list[int], values: list[float]) -> float:
    return values[bisect.bisect_left(boundaries, step)]


def polynomial(
    step: int,
    initial_learning_rate: float,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Any:
    end = decay_steps * (max(1, math.ceil(step / decay_steps)) if cycle else 1)
    left = max(0, 1 - step / end)
    return end_learning_rate + (initial_learning_rate - end_learning_rate) * left**power


def cosine(
    step: int,
    initial_learning_rate: float,
    decay_steps: int,
    alpha: float = 0.0,
    warmup_target: float | None = None,
    warmup_steps: int = 0,
) -> float:
    peak = initial_learning_rate
    if warmup_target is not None:
        if step < warmup_steps:
            return peak + (warmup_target - peak) * step / warmup_steps
        peak, step = warmup_target, step - warmup_steps
    return peak * (alpha + (1 - alpha) * _half_wave(min(1, step / decay_steps)))


def restarts(
    step: float,
    initial_learning_rate: float,
    first_decay_steps: float,
    t_mul: float = 2.0,
    m_mul: float = 1.0,
    alpha: float = 0.0,
) -> float:
    """`alpha` is the least share of the first rate, so `m_mul` shrinks only what lies above it."""
    period, height = first_decay_steps, 1 - alpha
    while step >= period:
        step, period, height = step - period, period * t_mul, height * m_mul
    return initial_learning_rate * (alpha + height * _half_wave(step / period))


FORMULAS: dict[str, Any] = {
    "ExponentialDecay": exponential,
    "InverseTimeDecay": inverse_time,
    "PiecewiseConstantDecay": piecewise,
    "PolynomialDecay": polynomial,
    "CosineDecay": cosine,
    "CosineDecayRestarts": restarts,
}


class Rate(NamedTuple):
    build: Callable[[], Any]  # Gives what makes the rate, and the arguments of that.
    formula: Callable[[int], float]


def _schedule(name: str, **args: Any) -> dict[str, Rate]:
    formula = functools.partial(FORMULAS[name], **args)
    return {name: Rate(lambda: (getattr(keras.optimizers.schedules, name), args), formula)}


def rate_function() -> Any:
    return lambda: 0.2


def harmonic_schedule() -> Any:
    class Harmonic(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step: Any) -> Any:
            return 0.3 / (keras.ops.cast(step, "float32") + 1)

    return Harmonic()


# Most optional arguments are left out here, so that the defaults are checked.
_FIRST = {"initial_learning_rate": 0.3}
RATES = {
    **_schedule("ExponentialDecay", **_FIRST, decay_steps=2, decay_rate=0.7),
    **_schedule("InverseTimeDecay", **_FIRST, decay_steps=2, decay_rate=0.7),
    **_schedule("PiecewiseConstantDecay", boundaries=[1, 4], values=[0.3, 0.1, 0.2]),
    **_schedule("PolynomialDecay", **_FIRST, decay_steps=4),
    **_schedule("CosineDecay", **_FIRST, decay_steps=4, warmup_target=0.4),
    **_schedule("CosineDecayRestarts", **_FIRST, first_decay_steps=2),
    "function": Rate(lambda: (rate_function, {}), lambda step: 0.2),
    "subclass": Rate(lambda: (harmonic_schedule, {}), lambda step: 0.3 / (step + 1)),
}


def rates(*names: str) -> list[Lazy]:
    return [Lazy(name, RATES[name].build) for name in names or RATES]
