"""Each initializer, regularizer and constraint reaches its own weight, and freezing reaches all."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Grid, Table, routine

from .._routines import COPIES, functions
from ._catalogue import CATALOGUE, WEIGHTED, about, built, make, recipes, takes

_STATISTICS = ("moving_mean", "moving_variance", "vector_u")
_NO_ARGUMENTS = ("scale", "vector_u")
_DEFAULTS = {
    **dict.fromkeys(["bias", "beta", "alpha", "moving_mean"], 0.0),
    **dict.fromkeys(["gamma", "moving_variance"], 1.0),
}
_LARGE = 100.0


def _numbers(layer: str, skipped: tuple[str, ...]) -> dict[str, Tensor]:
    """A number for each role, so that two swapped arguments show."""
    roles = [role for role in CATALOGUE[layer].roles if role not in skipped]
    return dict.fromkeys(roles, Tensor(1, values=values.uniform(0.5, 2)))


def _ends(weights: Any) -> np.ndarray:
    return np.array([[each.min(), each.max()] for each in weights])


def initialized(x: Any, numbers: Any, layer: Any, copy: Any) -> Any:
    given = {f"{r}_initializer": keras.initializers.Constant(n.item()) for r, n in numbers.items()}
    plain = {"unit_forget_bias": False} if "LSTM" in layer[0] else {}
    made = built(copy(make(layer, given | plain)), x)
    return _ends(weight.numpy() for weight in made.weights if weight.name != "vector_u")


def _initialized(numbers: Any, layer: str) -> Any:
    return _ends(numbers[role] for role in CATALOGUE[layer].roles if role in numbers)


def by_default(x: Any, layer: Any, copy: Any) -> Any:
    """The one-dimensional weights, such as biases, start at fixed values."""
    return [weight for weight in built(copy(make(layer)), x).get_weights() if weight.ndim == 1]


def _by_default(layer: str) -> Any:
    entry = CATALOGUE[layer]
    if "LSTM" in layer:
        return [np.repeat([0.0, 1.0, 0.0, 0.0], 2)]  # The forget gate starts open.
    fixed = [_DEFAULTS[role] for role in entry.roles if role in _DEFAULTS] or [1.0]
    return [np.full(entry.gives[0][-1], value) for value in fixed]


def regularized(x: Any, numbers: Any, firsts: Any, layer: Any, copy: Any) -> Any:
    """Each weight is zero but for its first element. Keras promises no order of the losses."""
    given = {f"{r}_regularizer": keras.regularizers.L2(n.item()) for r, n in numbers.items()}
    made = built(copy(make(layer, given)), x)
    for weight, first in zip(made.weights, firsts, strict=False):
        weight.assign(first * np.eye(1, np.prod(weight.shape)).reshape(weight.shape))
    return np.sort([keras.ops.convert_to_numpy(loss) for loss in made.losses])


def _regularized(numbers: Any, firsts: Any, layer: str) -> Any:
    pairs = zip(CATALOGUE[layer].roles, firsts, strict=False)
    return np.sort([numbers[role].item() * first**2 for role, first in pairs if role in numbers])


def constrained(x: Any, numbers: Any, layer: Any, copy: Any) -> Any:
    """What each weight's constraint makes of a large number."""
    given = {f"{r}_constraint": keras.constraints.MaxNorm(n.item()) for r, n in numbers.items()}
    weights = built(copy(make(layer, given)), x).weights
    large = keras.ops.convert_to_tensor([_LARGE])
    return keras.ops.concatenate([w.constraint(large) if w.constraint else large for w in weights])


def _constrained(numbers: Any, layer: str) -> Any:
    return np.concatenate([numbers.get(role, [_LARGE]) for role in CATALOGUE[layer].roles])


def left_alone(layer: Any, copy: Any, x: Any) -> Any:
    return built(copy(make(layer)), x)


def made_frozen(layer: Any, copy: Any, x: Any) -> Any:
    return built(copy(make(layer, trainable=False)), x)


def frozen_later(layer: Any, copy: Any, x: Any) -> Any:
    made = left_alone(layer, copy, x)
    made.trainable = False
    return made


def thawed(layer: Any, copy: Any, x: Any) -> Any:
    made = made_frozen(layer, copy, x)
    made.trainable = True
    return made


def trained(x: Any, layer: Any, copy: Any, way: Any) -> Any:
    """Where the layer lists each weight, and where a model does, whose lists `fit` reads."""
    made, model = way(layer, copy, x), keras.Model()
    model.inner = made
    lists = [
        getattr(owner, f"{group}_{noun}")
        for owner in (made, model)
        for noun in ("weights", "variables")
        for group in ("trainable", "non_trainable")
    ]
    return np.array([[any(w is each for each in listed) for w in made.weights] for listed in lists])


def _trained(layer: str, way: str) -> Any:
    free = way in ("left_alone", "thawed")
    flags = np.array([free and role not in _STATISTICS for role in CATALOGUE[layer].roles])
    return np.array([flags, ~flags] * 4)


def _by_role(function: Any, name: str, formula: Any, skipped: Any, **inputs: Any) -> Grid:
    return routine(
        function,
        name,
        {"x": takes, "numbers": lambda layer: _numbers(layer, skipped), **inputs},
        vary={"layer": recipes(n for n in WEIGHTED if _numbers(n, skipped)), **COPIES},
        formula=formula,
        about=about,
        differentiable=False,
    )


_LEARNED = (*_NO_ARGUMENTS, *_STATISTICS)
# These have no weight of one dimension with a fixed start, or others of more dimensions too.
_UNLIKE = ("Embedding", "Attention", "PReLU", "GRU", "Bidirectional")
_WITH_VECTORS = [n for n in WEIGHTED if n != "RNN" and not any(word in n for word in _UNLIKE)]
CASES = Table(
    [
        _by_role(initialized, "initializers", _initialized, _NO_ARGUMENTS),
        _by_role(regularized, "regularizers", _regularized, _LEARNED, firsts=Tensor(8)),
        _by_role(constrained, "constraints", _constrained, _LEARNED),
        routine(
            by_default,
            "first_values",
            {"x": takes},
            vary={"layer": recipes(_WITH_VECTORS), "copy": COPIES["copy"][1:]},
            formula=_by_default,
            vacuous=True,
            about=about,
            differentiable=False,
        ),
        routine(
            trained,
            "trainable",
            {"x": takes},
            vary={
                "layer": recipes(WEIGHTED),
                "way": functions(left_alone, made_frozen, frozen_later, thawed),
                **COPIES,
            },
            # Only what the constructor was told is in a config.
            illegal=lambda way, copy: copy == "from_config" and way != "made_frozen",
            together=[("layer", "way", "copy")],
            formula=_trained,
            vacuous=True,
            about=about,
            differentiable=False,
        ),
    ]
)
