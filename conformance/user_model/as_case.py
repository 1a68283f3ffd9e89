"""A study as a grid of cases, which the engine takes like any other. Workers only."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..cases.grid import Grid
from ..cases.tensors import Tensor
from . import input_values, profile
from .profile import Study

PARTS = "parts"  # The folder within the study's.


def in_folder(folder: Path) -> list[Grid] | None:
    if (folder / profile.FILE).exists():
        return [whole(profile.read(folder), folder)]
    if folder.name == PARTS and (folder.parent / profile.FILE).exists():
        from .worker import subgraph_case

        return [subgraph_case.grid(profile.read(folder.parent), folder)]
    return None


def whole(found: Study, folder: Path, load: Callable[[], Any] | None = None) -> Grid:
    def model(x: Any, weights: str) -> Any:
        from .worker.load_model import load_model

        return load() if load else load_model(found.source)

    example = {}
    if found.inputs[0].kind == "example":
        with np.load(folder / profile.EXAMPLE) as stored:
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
    return Grid(
        model,
        profile.WHOLE,
        {"x": found.pack(tensors)},
        {"weights": list(found.weights)},
        sizes=found.sizes,
        # An example may be all that the model is fed. `Examine` has heard the model listen.
        vacuous=lambda weights: bool(example) and weights not in found.vacuous,
        given_weights=lambda weights: weights == "own",
        **found.options,
    )
