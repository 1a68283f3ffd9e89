"""Ways of giving Keras the same batches.

Each takes `(x,)`, `(x, y)` or `(x, y, sample_weight)`, and returns arguments for `fit`, `evaluate`
or `predict`.
"""

import itertools
from typing import Any

import keras
import numpy as np
import scipy.sparse


def split(data: tuple[Any, ...], size: int) -> list[tuple[Any, ...]]:
    starts = range(0, len(data[0]), size)
    return [tuple(array[start : start + size] for array in data) for start in starts]


class Batches(keras.utils.PyDataset):
    def __init__(self, batches: list[Any], **args: Any) -> None:
        super().__init__(**args)
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Any:
        return self.batches[index]


def arrays(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return {**dict(zip(["x", "y", "sample_weight"], data, strict=False)), "batch_size": size}


def tensors(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return arrays(tuple(map(keras.ops.convert_to_tensor, data)), size)


def in_float64(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return arrays(tuple(array.astype("float64") for array in data), size)


def reversed_views(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    """The same rows, with the negative strides that `x[::-1]` leaves."""
    return arrays(tuple(np.flip(np.flip(array).copy()) for array in data), size)


def sparse_rows(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return arrays((scipy.sparse.csr_matrix(data[0]), *data[1:]), size)


def sparse_coordinates(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return arrays((scipy.sparse.coo_matrix(data[0]), *data[1:]), size)


def tf_data(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    import tensorflow as tf

    return {"x": tf.data.Dataset.from_tensor_slices(data).batch(size)}


def tf_data_of_unknown_length(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return {"x": tf_data(data, size)["x"].filter(lambda *batch: True)}


def data_loader(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    import torch

    rows = torch.utils.data.TensorDataset(*map(torch.tensor, data))
    return {"x": torch.utils.data.DataLoader(rows, batch_size=size)}


def py_dataset(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return {"x": Batches(split(data, size))}


def py_dataset_in_threads(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return {"x": Batches(split(data, size), workers=2)}


def generator(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return {"x": (batch for batch in split(data, size))}


def endless_generator(data: tuple[Any, ...], size: int) -> dict[str, Any]:
    return {"x": (batch for batch in itertools.cycle(split(data, size)))}


FINITE = (
    *(arrays, tensors, tf_data, tf_data_of_unknown_length),
    *(data_loader, py_dataset, py_dataset_in_threads, generator),
)
OTHER_ARRAYS = (in_float64, reversed_views, sparse_rows, sparse_coordinates)
