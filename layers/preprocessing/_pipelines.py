"""Calls a function at once or in a `tf.data` pipeline, which Keras allows on every backend."""

from typing import Any


def at_once(function: Any, data: Any) -> Any:
    return function(data)


def in_tf_data(function: Any, data: Any) -> Any:
    import tensorflow as tf

    return next(iter(tf.data.Dataset.from_tensors((data,)).map(function)))
