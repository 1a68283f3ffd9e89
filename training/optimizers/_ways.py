"""Ways to train a layer on given gradients. Each returns the optimizer and layer that it ends with.

`steps` is a list with the gradients of each step.
"""

from typing import Any

import keras
import numpy as np

from conformance.layers._routines import from_config, saved


def scaled(optimizer: Any, step: Any) -> Any:
    """The gradients of the scaled loss. Some are sparse tensors already, or `None`."""
    scale = float(keras.ops.convert_to_numpy(optimizer.scale_loss(1.0)))
    step = [keras.ops.convert_to_tensor(g) if isinstance(g, np.ndarray) else g for g in step]
    return step if scale == 1 else [keras.ops.multiply(g, scale) for g in step]


def applied(optimizer: Any, layer: Any, steps: Any) -> Any:
    for step in steps:
        optimizer.apply(scaled(optimizer, step), layer.weights)
    optimizer.finalize_variable_values(layer.weights)
    return optimizer, layer


def as_pairs(optimizer: Any, layer: Any, steps: Any) -> Any:
    """The pairs come in another order than the one that the optimizer was built with."""
    optimizer.build(layer.weights)
    for step in steps:
        pairs = zip(scaled(optimizer, step), layer.weights, strict=True)
        optimizer.apply_gradients(list(pairs)[::-1])
    optimizer.finalize_variable_values(layer.weights)
    return optimizer, layer


def stateless(optimizer: Any, layer: Any, steps: Any) -> Any:
    if not optimizer.built:
        optimizer.build(layer.weights)
    weights = [keras.ops.convert_to_tensor(v.numpy()) for v in layer.weights]
    state = [keras.ops.convert_to_tensor(v.numpy()) for v in optimizer.variables]
    for step in steps:
        with keras.StatelessScope(list(zip(optimizer.variables, state, strict=True))):
            step = scaled(optimizer, step)
        weights, state = optimizer.stateless_apply(state, step, weights)
    for variable, value in zip(layer.weights + optimizer.variables, weights + state, strict=True):
        variable.assign(value)
    optimizer.finalize_variable_values(layer.weights)
    return optimizer, layer


def after_a_trial(optimizer: Any, layer: Any, steps: Any) -> Any:
    """A stateless step whose results are thrown away leaves no trace."""
    optimizer.build(layer.weights)
    state, weights = [v.value for v in optimizer.variables], [v.value for v in layer.weights]
    optimizer.stateless_apply(state, scaled(optimizer, steps[-1]), weights)
    return stateless(optimizer, layer, steps)


def handed_over(optimizer: Any, layer: Any, steps: Any) -> Any:
    optimizer.build(layer.weights)
    for step in steps[:3]:
        optimizer.apply(scaled(optimizer, step))
    heir = from_config(optimizer)
    heir.build(layer.weights)
    heir.set_weights([v.numpy() for v in optimizer.variables])
    return applied(heir, layer, steps[3:])


def pull(y_true: Any, y_pred: Any) -> Any:
    """The slope of this loss is `y_true`."""
    return keras.ops.sum(y_true * y_pred)


def compiled(optimizer: Any, layer: Any) -> Any:
    model = keras.Sequential([keras.Input((3,)), layer])
    model.compile(optimizer, pull)
    return model


def batches(steps: Any) -> Any:
    """Four rows for each step: one for each row of the kernel, and one to make up the bias."""
    y = [np.vstack([kernel, bias - kernel.sum(0)]) for kernel, bias in steps]
    return np.tile(np.eye(4, 3, dtype="float32"), (len(steps), 1)), np.vstack(y)


def fitted(optimizer: Any, layer: Any, steps: Any) -> Any:
    compiled(optimizer, layer).fit(*batches(steps), batch_size=4, shuffle=False, verbose=0)
    return optimizer, layer


def reloaded(model: Any) -> Any:
    return saved(model, {"pull": pull})


def resumed(optimizer: Any, layer: Any, steps: Any) -> Any:
    model = compiled(optimizer, layer)
    for step in steps[:3]:
        optimizer.apply(scaled(optimizer, step), layer.weights)
    model = reloaded(model)
    return applied(model.optimizer, model.layers[0], steps[3:])


def resumed_in_fit(optimizer: Any, layer: Any, steps: Any) -> Any:
    """The first part is not a `fit`, which would end by moving the weights to their average."""
    model = compiled(optimizer, layer)
    for step in steps[:3]:
        model.train_on_batch(*batches([step]))
    model = reloaded(model)
    model.fit(*batches(steps[3:]), batch_size=4, shuffle=False, verbose=0)
    return model.optimizer, model.layers[0]


def outcome(start: Any, optimizer: Any, layer: Any) -> Any:
    """One array holds all changes, so that a weight that ends near its start has their scale."""
    changes = [np.ravel(new - old) for new, old in zip(layer.get_weights(), start, strict=True)]
    return {
        "change": np.concatenate(changes),
        "iterations": int(keras.ops.convert_to_numpy(optimizer.iterations)),
        "loss_scale": float(keras.ops.convert_to_numpy(optimizer.scale_loss(1.0))),
    }


def by_step(gradients: Any) -> Any:
    return [[np.array(g) for g in step] for step in zip(*gradients, strict=True)]
