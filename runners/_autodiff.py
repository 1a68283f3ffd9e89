"""Gradients with respect to the inputs, by each framework. Repros contain these functions."""

from typing import Any

import numpy as np

from ._gradients import pattern


def weighted_sum(outputs: Any) -> Any:
    """The sum is weighted, since a plain sum of a softmax or a norm has no gradient."""
    import keras

    ops = keras.ops
    total = ops.zeros(())
    for index, y in enumerate(keras.tree.flatten(outputs)):
        dtype = str(getattr(y, "dtype", ""))
        if "complex" in dtype:
            y = ops.real(y) + 2 * ops.imag(y)
        if "float" in dtype or "complex" in dtype:
            total = total + ops.sum(ops.multiply(y, pattern(tuple(y.shape), index)))
    return total


def differentiate(model: Any) -> Any:
    """Returns a function of the inputs. It gives the gradients of the float ones, end to end."""
    import keras

    def total(floats: Any, x: Any) -> Any:
        supply = iter(floats)
        flat = [
            next(supply) if a.dtype == "float32" else keras.ops.convert_to_tensor(a)
            for a in keras.tree.flatten(x)
        ]
        return weighted_sum(model(keras.tree.pack_sequence_as(x, flat), training=False))

    def gradients(x: Any) -> Any:
        floats = [a for a in keras.tree.flatten(x) if a.dtype == "float32"]
        if keras.config.backend() == "jax":
            import jax

            found = jax.jit(jax.grad(lambda floats: total(floats, x)))(floats)
        elif keras.config.backend() == "tensorflow":
            import tensorflow as tf

            floats = [tf.constant(a) for a in floats]
            with tf.GradientTape() as tape:
                tape.watch(floats)
                loss = total(floats, x)
            found = tape.gradient(loss, floats, unconnected_gradients="zero")
            found = [tf.convert_to_tensor(each) for each in found]
        else:
            import torch

            floats = [keras.ops.convert_to_tensor(a).requires_grad_() for a in floats]
            # A loss that has lost its inputs gives zeros, as it does in the other frameworks.
            loss = total(floats, x).requires_grad_()
            found = torch.autograd.grad(loss, floats, materialize_grads=True)
        joined = np.concatenate([keras.ops.convert_to_numpy(each).ravel() for each in found])
        return {"finite": np.isfinite(joined), "gradients": joined}

    return gradients


def model_slopes(model: Any, x: Any, gradients: Any) -> Any:
    """Measures the slope of the weighted sum along four directions of each float input.

    Returns three rows: the slopes by the gradients, those by finite differences, and the
    uncertainty of the latter.
    """
    import keras

    flat, rows, start, h = keras.tree.flatten(x), [], 0, 1e-3

    def terms(index: int, values: Any) -> Any:
        moved = keras.tree.pack_sequence_as(x, [*flat[:index], values, *flat[index + 1 :]])
        outputs = map(keras.ops.convert_to_numpy, keras.tree.flatten(model(moved, training=False)))
        weighted = [
            np.ravel((y.real + 2 * y.imag) * pattern(y.shape, turn).astype("float64"))
            for turn, y in enumerate(outputs)
            if y.dtype.kind in "fc"
        ]
        return np.concatenate([np.zeros(0), *weighted])

    for index, values in enumerate(flat):
        if values.dtype != "float32":
            continue
        gradient, start = gradients[start : start + values.size], start + values.size
        unmoved, numbers = terms(index, values), np.isfinite(values)
        for turn in range(4):
            direction = pattern(values.shape, turn) * np.abs(values[numbers]).mean()
            right, left = (
                np.sum(terms(index, values + step * direction) - unmoved) / step for step in (h, -h)
            )
            doubt = abs(right - left) / 2 + np.linalg.norm(unmoved) * 1e-7 / h
            slope = np.dot(gradient[numbers.ravel()], direction[numbers])
            rows.append((slope, (right + left) / 2, doubt))
    return np.array(rows, "float32").T
