"""Models whose own Python looks into a tensor. Each function below `_model` returns one."""

import math
import warnings

import keras
from keras import layers, ops


def _model(function, shape=(None, 4), dtype="float32"):
    class Own(keras.Layer):
        def call(self, x):
            return function(x)

        def compute_output_spec(self, x):
            return keras.KerasTensor((x.shape[0], None, 4))

    x = keras.Input(shape, dtype=dtype, name="x")
    return keras.Model(x, layers.Dense(2)(Own()(x)))


def rescales_large_values():
    return _model(lambda x: x / 255 if ops.max(x) > 99 else x)


def compares_a_python_number():
    return _model(lambda x: x / 255 if float(ops.max(x)) > 99 else x)


def uses_cond():
    return _model(lambda x: ops.cond(ops.max(x) > 99, lambda: x / 255, lambda: x))


def clips_only_when_needed():
    return _model(lambda x: ops.clip(x, -99, 99) if ops.max(x) > 99 else x)


def truncates_beyond_reach():
    return _model(lambda x: x[:, :50_000] if x.shape[1] > 50_000 else x)


def works_in_chunks():
    return _model(
        lambda x: ops.concatenate([x[:, n:][:, :9000] for n in range(0, x.shape[1], 9000)], 1)
    )


def halves_long_inputs():
    return _model(lambda x: x[:, ::2] if 3 * ops.shape(x)[1] > 9000 else x)


def halves_long_inputs_of_known_length():
    return _model(lambda x: x[:, ::2] if (x.shape[1] or 0) > 3000 else x)


def validates():
    def checked(x):
        assert x.shape[1] <= 50_000
        if ops.max(x) > 1e6:
            raise ValueError("too large")
        if ops.min(x) < -1e6:
            warnings.warn("very small", stacklevel=1)
        return 2 * x

    return _model(checked)


def reads_fixed_sizes():
    def scaled(x):
        batch, steps, width = ops.shape(x)
        x = x / math.sqrt(width) if width % 2 == 0 else x
        return ops.reshape(x, (batch, steps, int(width)))

    return _model(scaled)


def crops():
    x = keras.Input((None, None, 3), name="image")
    return keras.Model(x, layers.CenterCrop(32, 32)(x))


def interpolates():
    x = keras.Input((None, None, 3), name="image")
    return keras.Model(x, layers.UpSampling2D(3, interpolation="bicubic")(x))


def takes_a_logarithm():
    x = keras.Input((1,), name="price")
    return keras.Model(x, layers.Dense(1)(ops.log1p(x)))


def _embedded(fold):
    ids = keras.Input((None,), dtype="int32", name="ids")
    folded = layers.Lambda(fold, output_shape=lambda s: s)
    return keras.Model(ids, layers.Embedding(90, 4)(folded(ids)))


def folds_large_ids():
    return _embedded(lambda x: x % 50 if ops.max(x) >= 50 else x)


def folds_by_a_number():
    """No remedy can write a decision on a Python number as a branch."""
    return _embedded(lambda x: x % 50 if int(ops.max(x)) >= 50 else x)
