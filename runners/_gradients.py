"""Gradients and a short fit, through Keras's own trainer. Repros contain these functions."""

from typing import Any

import numpy as np


def pattern(shape: Any, turn: int = 0) -> Any:
    """Returns fixed numbers of both signs, none near zero. Each `turn` gives different ones."""
    places = np.arange(np.prod(shape, dtype=int))
    wave = np.cos(2.4 * places + turn * (1 + places**2)).reshape(shape)
    return np.asarray(wave + 0.5 * np.sign(wave), "float32")


def make_probe(model: Any, x: Any, training: bool) -> Any:
    """Wraps the model in one whose outputs add up to a loss.

    The wrapper adds a weight of zeros to each float input, so that inputs get gradients too.
    """
    import keras

    class Probe(keras.Model):
        def __init__(self) -> None:
            super().__init__()
            self.model, self.trains, flat = model, training, keras.tree.flatten(x)
            self.offsets = {
                str(index): self.add_weight(shape=values.shape, initializer="zeros")
                for index, values in enumerate(flat)
                if values.dtype.kind == "f"
            }
            self.built = True

        def call(self, flat: Any) -> Any:
            moved = list(flat)
            for index, offset in self.offsets.items():
                moved[int(index)] = keras.ops.add(moved[int(index)], offset)
            outputs = self.model(keras.tree.pack_sequence_as(x, moved), training=training)
            # These terms give an unused weight a gradient of zero, where Keras would raise.
            terms = [
                0 * keras.ops.reshape(weight.value, (-1,))[:1] for weight in self.trainable_weights
            ]
            for y in keras.tree.flatten(outputs):
                if y is None or "float" not in keras.backend.standardize_dtype(y.dtype):
                    continue
                # As in Keras's own losses, what is masked does not count.
                kept = keras.src.backend.common.masking.get_keras_mask(y)
                if kept is not None and tuple(kept.shape) == tuple(y.shape[:-1]):
                    y = y * keras.ops.cast(kept, y.dtype)[..., None]
                terms.append(keras.ops.reshape(y, (-1,)))
            # The sum is weighted, since a plain sum of a softmax or a norm has no gradient.
            joined = keras.ops.concatenate([*terms, keras.ops.zeros(1)])
            places = keras.ops.arange(keras.ops.shape(joined)[0])
            return (joined * (keras.ops.cast(places * 3 % 7, "float32") - 2.5))[None]

        def compute_loss(self, x: Any, y: Any, y_pred: Any, *args: Any, **kwargs: Any) -> Any:
            return keras.ops.sum(y_pred)

    probe, backend = Probe(), keras.config.backend()
    # TensorFlow's graph of a step is only sometimes right, as docs/runners.md explains.
    eagerly = backend == "tensorflow"
    probe.compile(keras.optimizers.SGD(1.0), jit_compile=backend == "jax", run_eagerly=eagerly)
    return probe


def step(probe: Any, x: Any) -> list[Any]:
    """Returns the loss and all gradients, which are what SGD subtracts at a rate of 1."""
    import keras

    read = keras.ops.convert_to_numpy
    before = [np.array(read(variable)) for variable in probe.weights]
    learnt = [np.array(read(variable)) for variable in probe.trainable_weights]
    loss = probe.train_on_batch(tuple(keras.tree.flatten(x)), np.zeros((1, 1), "float32"))
    gradients = [was - read(now) for was, now in zip(learnt, probe.trainable_weights, strict=True)]
    probe.set_weights(before)
    probe.reset_metrics()
    return [np.float32(loss), np.concatenate([np.zeros(0, "float32"), *map(np.ravel, gradients)])]


def slopes(probe: Any, x: Any) -> Any:
    """Measures the slope of the loss along several directions of the weights.

    Returns three rows: the slopes by the gradient, those by finite differences, and the
    uncertainty of the latter.
    """
    import keras

    flat, rows, start = keras.tree.flatten(x), [], 0
    gradients, state = step(probe, x)[1], probe.get_weights()
    fed = {id(offset): flat[int(index)] for index, offset in probe.offsets.items()}

    def loss(variable: Any, values: Any) -> Any:
        variable.assign(values)
        found = keras.ops.convert_to_numpy(probe(tuple(flat))).astype("float64")
        if probe.trains:  # The call may have moved statistics.
            probe.set_weights(state)
        return found

    def differences(variable: Any, values: Any, unmoved: Any, direction: Any) -> Any:
        found = []
        for h in (1e-3, 1e-4):  # The short step rounds worse, but may stop short of a kink.
            at = {n: loss(variable, values + n * h * direction) for n in (-4, -1, 1, 4)}
            central = np.sum(at[1] - at[-1]) / (2 * h)
            gap = max(abs(np.sum(at[n] - unmoved) / (n * h) - central) for n in at)
            found.append((central, gap / 2 + np.linalg.norm(unmoved) * 1e-7 / h))
            if gap < 0.04 * abs(central):
                break
        variable.assign(values)
        return min(found, key=lambda slope: slope[1])

    count = len(probe.trainable_weights)
    for index, variable in enumerate(probe.trainable_weights):
        values = np.array(keras.ops.convert_to_numpy(variable))
        gradient, start = gradients[start : start + values.size], start + values.size
        if index % (count // 12 + 1):
            continue
        unmoved, moved = loss(variable, values), fed.get(id(variable), values)
        # At least eight slopes are taken, since any one may be near zero or lie across a kink.
        for turn in range(-(-8 // count)):
            # A direction has the scale of the values that it moves. Zeros stay: they may be masks.
            direction = pattern(values.shape, turn) * (moved != 0) * np.abs(moved).mean()
            slope = np.dot(gradient, direction.ravel())
            rows.append((slope, *differences(variable, values, unmoved, direction)))
    return np.array(rows, "float32").reshape(-1, 3).T


def fit_briefly(model: Any, x: Any) -> None:
    import keras

    outputs = model(x, training=False)
    targets = keras.tree.map_structure(lambda y: pattern(tuple(y.shape)), outputs)
    # Adam's steps have a known size, so the weights move well past the tolerance, and no further.
    model.compile(keras.optimizers.Adam(0.01), keras.tree.map_structure(lambda y: "mse", outputs))
    model.fit(x, targets, epochs=2, shuffle=False, verbose=0)
