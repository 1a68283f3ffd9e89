"""One step of each optimizer for one weight, from its paper or its docstring.

A rule gets the weight's state `s`, in which everything starts at zero, the weight `w`, the gradient
`g`, the rate, the number `t` of the update, from 1, and the arguments `a`. It gives the new weight.
"""

from typing import Any

import numpy as np

State = dict[str, Any]


def _mean(s: State, name: str, value: Any, keep: float) -> Any:
    s[name] = keep * s[name] + (1 - keep) * value
    return s[name]


def _rms(x: Any) -> Any:
    return np.sqrt(np.mean(x**2))


def sgd(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    s["velocity"] = a.momentum * s["velocity"] - rate * g
    return w + (a.momentum * s["velocity"] - rate * g if a.nesterov else s["velocity"])


def rmsprop(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    variance = _mean(s, "v", g**2, a.rho) - a.centered * _mean(s, "m", g, a.rho) ** 2
    s["step"] = a.momentum * s["step"] + rate * g / (np.sqrt(variance) + a.epsilon)
    return w - s["step"]


def adagrad(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    """The docstring does not say where `epsilon` stands. Keras has it under the root."""
    s["sum"] += g**2
    return w - rate * g / np.sqrt(a.initial_accumulator_value + s["sum"] + a.epsilon)


def adadelta(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    step = g * np.sqrt((s["steps"] + a.epsilon) / (_mean(s, "v", g**2, a.rho) + a.epsilon))
    _mean(s, "steps", step**2, a.rho)
    return w - rate * step


def _adam_direction(s: State, g: Any, t: int, betas: tuple[float, float], a: Any) -> Any:
    """The form just before section 2.1 of the paper, which has "epsilon hat"."""
    m, v = _mean(s, "m", g, betas[0]), _mean(s, "v", g**2, betas[1])
    s["peak"] = np.maximum(s["peak"], v)
    root = np.sqrt(s["peak"] if getattr(a, "amsgrad", False) else v)
    return np.sqrt(1 - betas[1] ** t) / (1 - betas[0] ** t) * m / (root + a.epsilon)


def adam(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    return w - rate * _adam_direction(s, g, t, (a.beta_1, a.beta_2), a)


def adamax(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    s["u"] = np.maximum(a.beta_2 * s["u"], np.abs(g))
    return w - rate / (1 - a.beta_1**t) * _mean(s, "m", g, a.beta_1) / (s["u"] + a.epsilon)


def nadam(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    """The algorithm takes any schedule of momenta, and Keras documents none. This is its own."""
    momenta = a.beta_1 * (1 - 0.5 * 0.96 ** np.arange(1, t + 2))
    now = (1 - momenta[-2]) * g / (1 - momenta[:-1].prod())
    ahead = momenta[-1] * _mean(s, "m", g, a.beta_1) / (1 - momenta.prod())
    root = np.sqrt(_mean(s, "v", g**2, a.beta_2))
    return w - rate * np.sqrt(1 - a.beta_2**t) * (now + ahead) / (root + a.epsilon)


def lamb(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    m = _mean(s, "m", g, a.beta_1) / (1 - a.beta_1**t)
    v = _mean(s, "v", g**2, a.beta_2) / (1 - a.beta_2**t)
    step = m / (np.sqrt(v) + a.epsilon)
    trust = _rms(w) / _rms(step) if w.any() and step.any() else 1
    return w - rate * trust * step


def lion(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    direction = np.sign(a.beta_1 * s["m"] + (1 - a.beta_1) * g)
    _mean(s, "m", g, a.beta_2)
    return w - rate * direction


def ftrl(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    """Shrinkage adds the slope of its penalty to `z`, and not to the sum of squares."""
    before = (a.initial_accumulator_value + s["sum"]) ** -a.learning_rate_power
    s["sum"] += g**2
    after = (a.initial_accumulator_value + s["sum"]) ** -a.learning_rate_power
    s["z"] += g + 2 * a.l2_shrinkage_regularization_strength * w - (after - before) / rate * w
    beyond = np.maximum(np.abs(s["z"]) - a.l1_regularization_strength, 0)
    return -np.sign(s["z"]) * beyond / ((a.beta + after) / rate + a.l2_regularization_strength)


def adafactor(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    keep, squares = 1 - t**a.beta_2_decay, g**2 + a.epsilon_1
    if w.ndim < 2:
        v = _mean(s, "v", squares, keep)
    else:
        rows = _mean(s, "rows", squares.sum(-1, keepdims=True), keep)
        columns = _mean(s, "columns", squares.sum(-2, keepdims=True), keep)
        v = rows * columns / rows.sum(-2, keepdims=True)
    step = g / np.sqrt(v)
    if a.relative_step and not a.rate:
        rate = min(rate, t**-0.5)
    return w - rate * max(a.epsilon_2, _rms(w)) * step / max(1, _rms(step) / a.clip_threshold)


def schedule_free(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    """The weight lies between `z` and the mean of all `z`, so it gives that mean.

    The paper lets steps with a lower rate count less. Keras promises only an average.
    """
    z = s.get("z", s["start"])
    mean = (w - (1 - a.beta_1) * z) / a.beta_1
    v = _mean(s, "v", g**2, a.beta_2) / (1 - a.beta_2**t)
    s["z"] = z - rate * min(1, t / max(a.warmup_steps, 1)) * g / (np.sqrt(v) + a.epsilon)
    return (1 - a.beta_1) * s["z"] + a.beta_1 * (mean + (s["z"] - mean) / t)


def muon_leaves_to_adam(w: Any, a: Any) -> bool:
    """Every layer of these cases is called `body`."""
    is_excluded = any(keyword in "body" for keyword in a.exclude_layers or ())
    return bool(w.ndim != 2 or is_excluded or (a.exclude_embeddings and a.holder == "embedding"))


def muon(s: State, w: Any, g: Any, rate: float, t: int, a: Any) -> Any:
    """A Newton-Schulz step applies an odd polynomial to the singular values."""
    if muon_leaves_to_adam(w, a):
        betas = (a.adam_beta_1, a.adam_beta_2)
        return w - rate * a.adam_lr_ratio * _adam_direction(s, g, t, betas, a)
    s["m"] = a.momentum * s["m"] + g
    ahead = g + a.momentum * s["m"] if a.nesterov else s["m"]
    left, values, right = np.linalg.svd(ahead, full_matrices=False)
    values = values / (np.linalg.norm(values) + 1e-7)
    for _ in range(a.ns_steps):
        values = a.muon_a * values + a.muon_b * values**3 + a.muon_c * values**5
    size = 1 if a.rms_rate is None else a.rms_rate * np.sqrt(max(w.shape))
    return w - rate * size * (left * values) @ right


_MOMENTS = {"beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-7}
# For each class, its rule and its documented defaults. The rate is 0.001 unless it is given here.
RULES: dict[str, tuple[Any, dict[str, Any]]] = {
    "SGD": (sgd, {"learning_rate": 0.01, "momentum": 0.0, "nesterov": False}),
    "RMSprop": (rmsprop, {"rho": 0.9, "momentum": 0.0, "epsilon": 1e-7, "centered": False}),
    "Adagrad": (adagrad, {"initial_accumulator_value": 0.1, "epsilon": 1e-7}),
    "Adadelta": (adadelta, {"rho": 0.95, "epsilon": 1e-7}),
    "Adam": (adam, _MOMENTS),
    "AdamW": (adam, _MOMENTS | {"weight_decay": 0.004}),
    "Adamax": (adamax, _MOMENTS),
    "Nadam": (nadam, _MOMENTS),
    "Lamb": (lamb, _MOMENTS),
    "Lion": (lion, {"beta_1": 0.9, "beta_2": 0.99}),
    "Ftrl": (
        ftrl,
        {"learning_rate_power": -0.5, "initial_accumulator_value": 0.1, "beta": 0.0}
        | {f"{kind}_regularization_strength": 0.0 for kind in ("l1", "l2", "l2_shrinkage")},
    ),
    "Adafactor": (
        adafactor,
        {"beta_2_decay": -0.8, "epsilon_1": 1e-30, "epsilon_2": 1e-3}
        | {"clip_threshold": 1.0, "relative_step": True},
    ),
    "ScheduleFreeAdamW": (
        schedule_free,
        _MOMENTS | {"learning_rate": 0.0025, "epsilon": 1e-8, "warmup_steps": 0},
    ),
    "Muon": (
        muon,
        {"adam_beta_1": 0.9, "adam_beta_2": 0.999, "epsilon": 1e-7, "adam_lr_ratio": 1}
        | {"weight_decay": 0.004, "adam_weight_decay": 0.004}
        | {"exclude_layers": None, "exclude_embeddings": True}
        | {"muon_a": 3.4445, "muon_b": -4.775, "muon_c": 2.0315, "ns_steps": 5}
        | {"momentum": 0.95, "nesterov": True, "rms_rate": 0.2},
    ),
}
