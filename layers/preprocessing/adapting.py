"""`adapt` learns the same from every kind of data, and at every point in a layer's life."""

import itertools
from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import from_config, functions
from ._encoding import encode
from ._kinds import LOOKUPS, TABLES, learned, reloaded, written

STEPS = 3


def _batches(data: Any) -> list[Any]:
    """`STEPS` batches of unequal sizes."""
    return np.split(data, [2, 9])


def _dataset(batches: list[Any]) -> Any:
    import tensorflow as tf

    dataset = tf.data.Dataset.from_tensor_slices(np.concatenate(batches))
    return dataset.batch(12 // STEPS)


def array(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(data)


def tensor(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(keras.ops.convert_to_tensor(data))


def nested_list(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(data.tolist())


def flat(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(data.ravel())


def generator(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(iter(_batches(data)))


def labelled_generator(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(zip(_batches(data), _batches(other), strict=True))


def endless_generator(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(itertools.chain(_batches(data), itertools.repeat(other)), steps=STEPS)


def dataset(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(_dataset([data]))


def labelled_dataset(layer: Any, data: Any, other: Any) -> None:
    """A filter also hides how long it is."""
    layer.adapt(_dataset([data]).map(lambda x: (x, other)).filter(lambda x, y: True))


def endless_dataset(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(_dataset([data, other]).repeat(), steps=STEPS)


class Batches(keras.utils.PyDataset):
    def __init__(self, data: Any, other: Any) -> None:
        super().__init__()
        self.pairs = list(zip(_batches(data), _batches(other), strict=True))

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Any:
        return self.pairs[index]


def py_dataset(layer: Any, data: Any, other: Any) -> None:
    layer.adapt(Batches(data, other))


def _prepared(data: Any, x: Any, layer: str, mode: str) -> tuple[Any, Any, Any, Any]:
    """The layer, its data, other data with as many different tokens, and samples."""
    args: dict[str, Any] = {} if layer == "Normalization" else {"output_mode": mode}
    if layer == "Discretization":
        # Learned edges are approximate, so the data is even, and the samples avoid its quartiles.
        data = np.argsort(data.ravel(), kind="stable").reshape(data.shape)
        x, args["num_bins"] = x % 4 * 15 + 2 + x, 4
    made = getattr(keras.layers, layer)(**args)
    return made, written(data, layer), written(data + 70, layer), written(x, layer)


def _formula(data: np.ndarray, x: np.ndarray, layer: str, mode: str) -> np.ndarray:
    if layer == "Normalization":
        return (x - data.mean(axis=0)) / data.std(axis=0)
    return encode(x % 4, mode, 4) if layer == "Discretization" else learned(data, x, layer, mode)


def sources(data: Any, x: Any, layer: str, mode: str, source: Any) -> Any:
    made, data, other, x = _prepared(data, x, layer, mode)
    source(made, data, other)
    return made(x)


def _no_such_mode(layer: str, mode: str) -> bool:
    if layer == "Normalization":
        return mode != "int"
    return mode == "tf_idf" and layer not in LOOKUPS


def _undocumented(layer: str, mode: str, source: str) -> bool:
    return any(
        [
            _no_such_mode(layer, mode),
            layer == "Normalization" and source.startswith(("endless", "flat")),
            source == "nested_list" and layer not in LOOKUPS,
            source == "tensor" and layer in LOOKUPS[1:],  # Few backends have tensors of strings.
            source == "py_dataset" and layer != "Normalization",
            # Each token would be a document.
            source == "flat" and mode == "tf_idf" and layer != "TextVectorization",
        ]
    )


def config_first(made: Any, data: Any, other: Any) -> Any:
    made = from_config(made)
    made.adapt(data)
    return made


def saved_first(made: Any, data: Any, other: Any) -> Any:
    made = reloaded(made, data)
    made.adapt(data)
    return made


def twice(made: Any, data: Any, other: Any) -> Any:
    made.adapt(other)
    made(other)
    made.adapt(data)
    return made


def saved_between(made: Any, data: Any, other: Any) -> Any:
    made.adapt(other)
    return saved_first(made, data, other)


def saved_twice_after(made: Any, data: Any, other: Any) -> Any:
    made.adapt(data)
    return reloaded(reloaded(made, data), data)


def lives(data: Any, x: Any, layer: str, mode: str, life: Any) -> Any:
    made, data, other, x = _prepared(data, x, layer, mode)
    return life(made, data, other)(x)


def quantiles(data: Any, num_bins: int, epsilon: float, batches: int) -> Any:
    layer = keras.layers.Discretization(num_bins=num_bins, epsilon=epsilon)
    layer.adapt(np.split(np.sort(data), batches))
    return np.array(layer.bin_boundaries)


def within_epsilon(data: Any, output: Any, num_bins: int, epsilon: float) -> bool:
    shares = np.mean(data[:, None] < output, axis=0)
    return bool(np.all(np.abs(shares - np.arange(1, num_bins) / num_bins) <= 2 * epsilon))


_LAYERS = ["Normalization", "Discretization", *LOOKUPS]
_SHARED = {"formula": _formula, "about": lambda layer: [layer]}

CASES = Table(
    [
        routine(
            sources,
            "adapt_sources",
            TABLES,
            vary={
                "layer": _LAYERS,
                "mode": ["int", "tf_idf"],
                "source": functions(
                    *(array, tensor, nested_list, flat),
                    *(generator, labelled_generator, endless_generator),
                    *(dataset, labelled_dataset, endless_dataset, py_dataset),
                ),
            },
            illegal=_undocumented,
            **_SHARED,
            differentiable=False,
        ),
        routine(
            lives,
            "adapt_lives",
            TABLES,
            vary={
                "layer": _LAYERS,
                "mode": ["int", "multi_hot", "tf_idf"],
                "life": functions(
                    config_first, saved_first, twice, saved_between, saved_twice_after
                ),
            },
            together=[["layer", "mode", "life"]],
            illegal=_no_such_mode,
            **_SHARED,
            differentiable=False,
        ),
        routine(
            quantiles,
            "adapt_quantiles",
            {"data": Tensor(3000)},
            vary={"num_bins": [4, 7, 10], "epsilon": [0.01, 0.002], "batches": [1, 3]},
            random=True,
            shape=lambda num_bins: (num_bins - 1,),
            properties=[within_epsilon],
            about=["Discretization"],
            differentiable=False,
        ),
    ]
)
