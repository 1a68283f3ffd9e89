"""An activity regularizer adds its penalty on each output once, per row of the batch."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import COPIES
from ._catalogue import CATALOGUE, STEPS, WEIGHTED, about, make, recipes, takes

# A spatial dropout takes none of the base class's arguments.
_LAYERS = [name for name in CATALOGUE if not name.startswith("SpatialDropout")]
_FACTORS = Tensor(2, values=values.uniform(0.5, 2))


def penalized(x: Any, factors: Any, layer: Any, copy: Any) -> Any:
    """The factor that the losses imply. The second call must replace those of the first."""
    made = copy(make(layer, activity_regularizer=keras.regularizers.L2(factors[0].item())))
    made(*x)
    outputs = list(map(keras.ops.convert_to_numpy, keras.tree.flatten(made(*x))))
    if layer[0] in ("MultiHeadAttention", "GroupQueryAttention"):
        # Theirs is documented as that of the dense layers inside, whose biases are still zero.
        kernels = made.get_weights()[0:6:2]
        outputs += [np.tensordot(a, k, 1) for a, k in zip([*x, x[1]], kernels, strict=True)]
    squares = sum(np.square(each).sum() / len(each) for each in outputs)
    return np.float32(sum(map(keras.ops.convert_to_numpy, made.losses)) / squares)


def by_layer(x: Any, factors: Any, copy: Any) -> Any:
    layer = copy(keras.layers.ActivityRegularization(*factors.tolist()))
    return [layer(x), *layer.losses]


def _by_layer(x: Any, factors: Any) -> Any:
    return [x, (factors[0] * np.abs(x) + factors[1] * x**2).sum() / len(x)]


CASES = Table(
    [
        routine(
            penalized,
            "activity",
            {"x": takes, "factors": _FACTORS},
            vary={"layer": recipes(_LAYERS), "copy": COPIES["copy"][::-1]},
            # A layer without weights leaves the argument to its base class.
            illegal=lambda layer, copy: copy == "as_made" and layer not in WEIGHTED,
            formula=lambda factors: factors[0],
            about=about,
            differentiable=False,
        ),
        routine(
            by_layer,
            "activity_regularization",
            {"x": STEPS, "factors": _FACTORS},
            vary=COPIES,
            formula=_by_layer,
            about=["ActivityRegularization"],
            differentiable=False,
        ),
    ]
)
