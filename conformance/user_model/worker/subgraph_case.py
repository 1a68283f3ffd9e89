"""One layer call of a user's model, or several consecutive ones, as a case of its own."""

import copy
import functools
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases import values
from ...cases.grid import Grid, make_grid
from ...cases.tensors import Dim, Tensor
from .. import input_values
from ..blame import layer_graph
from ..blame.layer_graph import MARK, LayerCall
from ..blame.subgraph import PART, Subgraph
from ..profile import ModelProfile, read_profile
from .load_model import custom_objects

_IDLE = ("_initializer", "_regularizer", "_constraint")


class Masked(keras.layers.Layer):
    """Gives a tensor the mask that it had in the whole model."""

    def call(self, pair: Any) -> Any:
        return keras.ops.copy(pair[0])

    def compute_output_spec(self, pair: Any) -> Any:
        return keras.KerasTensor(pair[0].shape, pair[0].dtype)

    def compute_mask(self, pair: Any, previous_mask: Any) -> Any:
        return pair[1]


def subgraph_grids(folder: Path) -> list[Grid]:
    profile, graph = read_profile(folder.parent), layer_graph.read(folder)
    subgraph = functools.cache(lambda at, more: Subgraph(graph, at, more))

    def stored(name: str) -> list[np.ndarray]:
        with np.load(folder / f"{name}.npz") as arrays:
            return [arrays[f"arr_{index}"] for index in range(len(arrays.files))]

    def tensor(part: Subgraph, number: int, data: str) -> Tensor:
        arrays, dtype = stored(f"tensor-{number}"), graph.dtypes[number]
        axes = [
            axis if isinstance(axis, int) else Dim(axis, min(row[axis] for row in part.sizes))
            for axis in part.axes(number)
        ]
        domain = input_values.repeating(*arrays) if data == "recorded" else _stand_in(arrays, dtype)
        return Tensor(*axes, dtype=dtype, values=domain)

    def inputs(at: int, more: int, data: str) -> Any:
        tensors = [tensor(subgraph(at, more), number, data) for number in subgraph(at, more).inputs]
        return tensors[0] if len(tensors) == 1 else tensors

    def outputs(x: Any, at: int, more: int, data: str) -> Any:
        part = subgraph(at, more)
        known = dict(zip(part.inputs, trees.flatten(x), strict=True))
        for number, mask in part.masks.items():
            known[number] = Masked()([known[number], known[mask]])
        for index, call in enumerate(part.calls, start=at):
            weights = stored(f"weights-{index}") if data == "recorded" else []
            results = _call(profile, call, known, weights, graph.functional)
            known |= {n: y for n, y in zip(call.gives, results, strict=False) if n is not None}
        found = [known[number] for number in part.outputs]
        return found[0] if len(found) == 1 else found

    count = range(len(graph.calls))
    grid = make_grid(
        outputs,
        PART,
        {"x": inputs},
        vary={"at": list(count), "more": list(count), "data": ["recorded", "seeded"]},
        illegal=lambda at, more: at + more >= len(count),
        vacuous=True,  # Only its failures are read.
        given_weights=lambda data: data == "recorded",
        only_sizes=lambda at, more: subgraph(at, more).sizes,
        **profile.options,
    )
    return [grid]


def _stand_in(arrays: list[np.ndarray], dtype: str) -> values.Domain:
    """Values of the same kind, with nothing of the user's in them but the padding."""
    recorded, least = (
        input_values.repeating(*arrays),
        arrays[0].min(initial=0) if dtype != "string" else 0,
    )
    if "float" in dtype:
        return values.normal() if least < 0 else values.uniform(0.1, 2)
    if "int" not in dtype:
        return recorded
    most = max(int(array.max(initial=1)) for array in arrays)
    return lambda rng, shape: rng.integers(1, most + 1, shape) * (recorded(rng, shape) != 0)


def _call(
    profile: ModelProfile,
    call: LayerCall,
    known: dict[int, Any],
    weights: list[np.ndarray],
    functional: bool,
) -> list[Any]:
    config = copy.deepcopy(call.config)
    if (config.get("module") or "").startswith("keras."):  # For a repro that is short.
        stated = config["config"].items()
        config["config"] = {k: v for k, v in stated if not (k.endswith(_IDLE) or _is_plain(k, v))}
    # A subclassed model builds its layers at fixed sizes, which exporters can tell.
    if functional and not weights:
        config.pop("build_config", None)
    operation, (args, kwargs) = keras.saving.deserialize_keras_object(
        [config, call.arguments], custom_objects(profile.source), safe_mode=False
    )
    marks = {MARK.format(number): tensor for number, tensor in known.items()}
    args, kwargs = trees.map_leaves(
        lambda leaf: marks.get(leaf, leaf) if isinstance(leaf, str) else leaf, [args, kwargs]
    )
    if weights and len(operation.weights) < len(weights):
        operation(*args, **kwargs)
    if weights:
        operation.set_weights(weights)
    return trees.flatten(operation(*args, **kwargs))


def _is_plain(key: str, value: Any) -> bool:
    policy = value.get("config", {}).get("name") if isinstance(value, dict) else value
    return key in ("name", "trainable") or (key == "dtype" and policy == "float32")
