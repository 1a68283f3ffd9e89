"""Converts whatever a path returns to NumPy arrays."""

import sys
from typing import Any

import numpy as np

from .. import trees
from ..records.observation import Output, Spec


def to_outputs(tree: Any) -> list[Output]:
    return [_to_output(place, leaf) for place, leaf in trees.walk(tree)]


def to_specs(tree: Any) -> list[Spec]:
    """What Keras's symbolic tensors declare."""
    specs = []
    for place, tensor in trees.walk(tree):
        if tensor is None:
            specs.append(Spec((), "none", place))
            continue
        kind = next((f"{k} " for k in ("sparse", "ragged") if getattr(tensor, k, False)), "")
        shape = tuple(None if size is None else int(size) for size in tensor.shape)
        specs.append(Spec(shape, kind + tensor.dtype, place))
    return specs


def _to_output(place: str, tensor: Any) -> Output:
    if tensor is None:
        return Output(place, "none", np.zeros((), bool))
    kind, type_name = "", type(tensor).__name__
    is_tensor = type(tensor).__module__.startswith(("torch", "tensorflow", "jax"))
    if type_name.startswith(("Sparse", "BCOO")) or type_name.endswith(("_matrix", "_array")):
        kind = "sparse "
        tensor = tensor.todense() if hasattr(tensor, "todense") else _dense(tensor)
    elif type_name == "RaggedTensor":
        kind, tensor = "ragged ", tensor.to_tensor()
    # A backend plug-in's package is called `keras_<name>`.
    if type(tensor).__module__.startswith(("torch", "keras")):
        # It is `None` in the process that loads artifacts without Keras.
        keras = sys.modules["keras"]
        tensor = keras.ops.convert_to_numpy(tensor) if keras else tensor.detach().cpu().numpy()
    elif type_name == "EagerTensor":  # NumPy cannot read a bfloat16 scalar from TensorFlow.
        tensor = tensor.numpy()
    values = np.array(tensor)
    dtype = values.dtype.name
    if values.dtype.kind in "OSU":
        texts = [t.decode(errors="replace") if isinstance(t, bytes) else t for t in values.flat]
        values, dtype = np.array(texts, dtype=str).reshape(values.shape), "string"
    elif "float" in dtype and values.dtype.itemsize < 4:
        values = values.astype("float32")
    return Output(place, kind + dtype, values, is_tensor=is_tensor)


def _dense(sparse: Any) -> Any:
    import tensorflow as tf

    return tf.sparse.to_dense(tf.sparse.reorder(sparse))
