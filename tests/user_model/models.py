"""Saves the models that the tests of `check` use, into the folder that it is run in."""

import inspect

import keras
import numpy as np
from keras import layers, ops


@keras.saving.register_keras_serializable("tests")
class Tagger(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.embed, self.head = layers.Embedding(50, 8), layers.Dense(3)
        self.memory = layers.LSTM(6, name="memory")

    def call(self, tokens):
        return self.head(ops.tanh(self.memory(self.embed(tokens))))


class Reader(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.embed, self.mix = layers.Embedding(50, 4), layers.Dense(4)

    def call(self, inputs):
        return keras.ops.sum(self.embed(inputs["story"]), axis=2) + self.mix(inputs["facts"])


def reader():
    model = Reader()
    model({"story": np.ones((2, 4, 6), "int32"), "facts": np.ones((2, 4, 3), "float32")})
    return model


class Flags(keras.Model):
    """Keras builds a loaded model on floats, which only torch's `bitwise_and` takes."""

    def __init__(self, **options):
        super().__init__(**options)
        self.head, self.unused = layers.Dense(3, name="head"), layers.Dense(2)

    def call(self, codes):
        return self.head(ops.cast(ops.bitwise_and(codes, 3), "float32"))


class Lazy(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.head = layers.Dense(3)

    def call(self, x):
        return self.head(x)


def built_in_name_only():
    (model := Lazy()).build((None, 4))
    return model


class Cooled(layers.Layer):
    def __init__(self, by=1.0, **options):
        super().__init__(**options)
        self.by = by

    def call(self, x):
        return x / self.by

    def get_config(self):
        return super().get_config() | {"by": 1.0}


def forgetful():
    return keras.Sequential([keras.Input((4,)), layers.Dense(3), Cooled(5.0, name="cooled")])


class Filled(Cooled):
    def call(self, x, extra=None):
        return x + (self.by if extra is None else extra)


class Unmasked(layers.GlobalAveragePooling1D):
    """Stands for a Keras that does not hand the mask on."""

    def __init__(self, **options):
        super().__init__(**options)
        self._call_signature = inspect.signature(lambda inputs: None)


def partly_used():
    """It is right with every input and no padding."""
    steps, extra = keras.Input((None, 2), name="steps"), keras.Input((2,), name="b", optional=True)
    padded = layers.Masking(-1.0)(steps)
    means = layers.GlobalAveragePooling1D()(padded) + Unmasked(name="mean")(padded)
    return keras.Model([steps, extra], Filled(5.0)(means, extra))


def stateful():
    return keras.Sequential([keras.Input(batch_shape=(1, 4, 2)), layers.GRU(3, stateful=True)])


class Baked(layers.Layer):
    def call(self, x):
        return x * float(ops.max(x))

    def compute_output_shape(self, shape):
        return shape


def baked():
    return keras.Sequential([keras.Input(batch_shape=(2, 4)), Baked()])


class Truncate(layers.Layer):
    def call(self, x):
        return x[:, : min(ops.shape(x)[1], 300)]

    def compute_output_shape(self, shape):
        return shape


def truncating():
    ids = keras.Input((None,), dtype="int32", name="ids")
    pooled = layers.GlobalAveragePooling1D()(layers.Embedding(100, 8)(Truncate(name="<cut>")(ids)))
    return keras.Model(ids, layers.Dense(2)(pooled))


def trained():
    """Other weights at each call, as after a training without a seed."""
    (model := dense()).set_weights([np.eye(4, 3), np.random.default_rng().uniform(7, 8, 3)])
    return model


class Capped(layers.Layer):
    """A trace keeps the branch that the first rows take."""

    def call(self, x):
        return ops.minimum(x, 50) if float(ops.max(x)) > 50 else x * 1

    def compute_output_shape(self, shape):
        return shape


def capped():
    return keras.Sequential([keras.Input((4,), name="rows"), Capped()])


def mixed():
    narrow = [layers.Dense(units, "tanh", dtype="mixed_float16") for units in (16, 3)]
    return keras.Sequential([keras.Input((6,)), *narrow, layers.Softmax(dtype="float32")])


def table():
    """Its inputs have one shape, so that only their values tell them apart."""
    zips, users = (keras.Input((1,), dtype="int32", name=name) for name in ("zips", "users"))
    income = keras.Input((1,), name="income")
    columns = [
        layers.Embedding(4, 2)(layers.IntegerLookup(vocabulary=[10001, 94103, 60601])(zips)),
        layers.Embedding(16, 2)(users),
        layers.Normalization(mean=5e4, variance=1e8)(income),
    ]
    joined = layers.Concatenate()([layers.Flatten()(column) for column in columns])
    return keras.Model([zips, users, income], layers.Dense(2)(joined))


def fifty_layers():
    x = images = keras.Input((None, None, 3))
    for index in range(50):
        if index in (7, 31):
            x = layers.Conv2D(6, 3, 2, padding="same", name=f"strided_{index}")(x)
        elif index % 2:
            x = layers.Activation("tanh")(x)
        else:
            x = layers.Conv2D(6, 3, padding="same")(x)
    return keras.Model(images, x)


def unet_and_tokens():
    images = keras.Input((None, None, 3), name="images")
    tokens, kept = (
        keras.Input((None,), dtype="int32", name="tokens"),
        keras.Input((None,), name="mask"),
    )
    again = layers.UpSampling2D(4)(layers.MaxPooling2D(4)(layers.Rescaling(1 / 255)(images)))
    words = layers.Embedding(17, 3)(tokens) * ops.expand_dims(kept, -1)
    return keras.Model([images, tokens, kept], [layers.Add()([again, images]), words])


def recurrent():
    return keras.Sequential([keras.Input((None, 2)), layers.GRU(2)])


def dense(**options):
    return keras.Sequential([keras.Input((4,), name="rows"), layers.Dense(3, **options)])


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    fifty_layers().save("fifty.keras")
    unet_and_tokens().save("tied.keras")
    windows = [layers.Conv1D(4, 3, 2), layers.MaxPooling1D(3), layers.GlobalAveragePooling1D()]
    keras.Sequential([keras.Input((None, 2)), *windows]).save("pooled.keras")
    (tagger := Tagger())(np.ones((2, 7), "int32"))
    tagger.save("tagger.keras")
    (flags := Flags())(np.ones((2, 7), "int32"))
    flags.save("flags.keras")
    np.save("codes.npy", np.arange(28, dtype="int32").reshape(4, 7))
    Tagger().save("unbuilt.keras")
    dense(kernel_initializer="zeros").save("deaf.keras")
    rare = keras.initializers.Constant(-9)
    dense(activation="sigmoid", bias_initializer=rare).save("rare.keras")
    (model := dense()).save("dense.keras")
    model.save("legacy.h5")
    model.save_weights("dense.weights.h5")
    for name, each in {"own.onnx": model, "other.onnx": dense()}.items():
        each(np.ones((1, 4), "float32"))
        each.export(name, format="onnx", verbose=False)
    keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: x * 2)]).save("lambda.keras")
