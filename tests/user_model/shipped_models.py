"""Models that no plain export gets right, with weights that a test can work out by hand."""

import keras
from keras import layers, ops

ONES = {"kernel_initializer": "ones"}


class Own(keras.Layer):
    def __init__(self, function, shape=None, **options):
        super().__init__(**options)
        self.function, self.shape = function, shape

    def call(self, x):
        return self.function(x)

    def compute_output_spec(self, x):
        return keras.KerasTensor(self.shape or x.shape)


class Hiding(keras.Model):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self._modules.clear()  # As in KerasHub, torch does not see the layers.


def strided():
    image = keras.Input((None, None, 1), name="image")
    x = layers.Conv2D(2, 3, 2, "same", **ONES, name="down")(layers.Conv2D(1, 1, **ONES)(image))
    return Hiding(image, layers.Rescaling(2, name="doubled")(x), name="hiding")


class Summed(keras.Layer):
    def call(self, x):
        return sum(x[:, n] for n in range(x.shape[1]))

    def compute_output_shape(self, shape):
        return shape[0], shape[2]


def counts_in_python():
    steps = keras.Input((None, 2), name="steps")
    return keras.Model(steps, Summed(name="summed")(steps))


def running_total():
    x = keras.Input(batch_shape=(2, None, 1), name="x")
    same = {"recurrent_initializer": "ones", "activation": None, **ONES}
    return keras.Model(x, layers.SimpleRNN(1, stateful=True, name="total", **same)(x))


def samples():
    x = keras.Input((None, 2), name="x")
    noisy = Own(lambda x: x + keras.random.normal(ops.shape(x), stddev=3), name="y")
    return keras.Model(x, noisy(x))


def decides():
    def cleaned(x):
        if ops.min(x) < -1e9:
            raise ValueError("too small")
        if ops.max(x) > 99:
            x = x / 255
        elif x.shape[1] > 5000:
            x = ops.while_loop(lambda x: ops.max(x) < 1000, lambda x: x * x + 1, x)
        return x[:, :5000]

    x = keras.Input((None, 2), name="x")
    return keras.Model(x, Own(cleaned, name="y")(x))


def tiles_by_a_tensor():
    def tiled(x):
        batch = ops.expand_dims(ops.shape(x)[0], -1)
        return x + ops.tile(x[:1], ops.concatenate([batch, ops.convert_to_tensor([1])], 0))

    x = keras.Input((2,), name="x")
    return keras.Model(x, Own(tiled, name="y")(x))


def reads_text():
    text = keras.Input((1,), dtype="string", name="text")
    ids = layers.TextVectorization(vocabulary=["its", "a", "café"], output_sequence_length=5)(text)
    return keras.Model(text, layers.Rescaling(1.0, name="ids")(ids))


def sorts():
    x = keras.Input((None, 4), name="x")
    return keras.Model(x, Own(lambda x: ops.top_k(ops.exp(x), 4)[0], name="best")(x))
