"""A user's model as a grid of cases, which the engine takes like any other."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..cases.grid import Grid, make_grid
from ..cases.tensors import Tensor
from . import input_values
from .profile import EXAMPLE, WHOLE, ModelProfile


def whole(found: ModelProfile, folder: Path, load: Callable[[], Any]) -> Grid:
    def model(x: Any, weights: str) -> Any:
        return load()

    example = {}
    if found.inputs[0].kind == "example":
        with np.load(folder / EXAMPLE) as stored:
            example = {each.name: stored[f"arr_{i}"] for i, each in enumerate(found.inputs)}
    dims = {dim.name: dim for dim in found.dims}
    tensors = [
        Tensor(
            *(dims[axis] if isinstance(axis, str) else axis for axis in each.axes),
            dtype=each.dtype,
            values=input_values.domain(each, example),
        )
        for each in found.inputs
    ]
    return make_grid(
        model,
        WHOLE,
        {"x": found.pack(tensors)},
        vary={"weights": list(found.weights)},
        sizes=found.sizes,
        # The engine normally checks that other inputs give other outputs. An example may be the
        # only input, so `MakeProfile` has made that check instead, with the example reversed.
        vacuous=lambda weights: bool(example) and weights not in found.vacuous,
        given_weights=lambda weights: weights == "own",
        **found.options,
    )
