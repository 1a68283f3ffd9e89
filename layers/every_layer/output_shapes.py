"""`compute_output_shape`, called directly, as wrappers and custom layers call it."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine

from ._catalogue import BATCH, CATALOGUE, about, make, recipes, takes

_UNKNOWN = -1


def _sizes(shapes: Any) -> np.ndarray:
    return np.array([_UNKNOWN if size is None else size for size in keras.tree.flatten(shapes)])


def stated(x: Any, layer: Any) -> Any:
    made = make(layer)
    real = [tuple(output.shape) for output in keras.tree.flatten(made(*x))]
    static = keras.tree.map_structure(lambda a: a.shape, x)
    any_batch = keras.tree.map_structure(lambda a: (None, *a.shape[1:]), x)
    return {
        "real": _sizes(real),
        "static": _sizes(made.compute_output_shape(*static)),
        "any_batch": _sizes(made.compute_output_shape(*any_batch)),
    }


def _stated(layer: str) -> Any:
    firsts = {"real": BATCH, "static": BATCH, "any_batch": _UNKNOWN}
    gives = CATALOGUE[layer].gives
    return {key: np.concatenate([(n, *shape) for shape in gives]) for key, n in firsts.items()}


CASES = Table(
    [
        routine(
            stated,
            "output_shape",
            {"x": takes},
            # A cell does not have the method.
            vary={"layer": recipes(name for name in CATALOGUE if not name.endswith("Cell"))},
            formula=_stated,
            vacuous=True,
            about=about,
            differentiable=False,
        )
    ]
)
