"""Writes trained models, and their files from the quantizers of ONNX Runtime and LiteRT."""

import keras
import numpy as np
import onnx
import tensorflow as tf
from keras import layers
from onnxruntime import quantization

keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
rows = rng.normal(size=(1000, 4)).astype("float32")
rare = (np.arange(1000) % 100 == 99).astype("int32")
rows[rare == 1, 0] += 20
np.savez("rows.npz", x=rows, rare=rare)
TASKS = {
    "rare": (1, "sigmoid", "binary_crossentropy", rare),
    "classes": (
        5,
        "softmax",
        "sparse_categorical_crossentropy",
        (rows @ rng.normal(size=(4, 5))).argmax(1),
    ),
    "offset": (2, None, "mse", rows[:, :2] * [1, 3]),
}
# The first rows hold none of the rare ones.
CALIBRATIONS = {"good": rows, "bad": rows[:50] / 4}


class Reader(quantization.CalibrationDataReader):
    def __init__(self, given):
        self.batches = iter([{"x": given}])

    def get_next(self):
        return next(self.batches, None)


def write_litert(model, file, calibration=None):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if calibration is not None:
        converter.representative_dataset = lambda: [[calibration]]
    with open(file, "wb") as opened:
        opened.write(converter.convert())


for name, (width, activation, loss, targets) in TASKS.items():
    hidden = [layers.Dense(48, "relu"), layers.Dense(48, "relu")]
    model = keras.Sequential(
        [keras.Input((4,), name="x"), *hidden, layers.Dense(width, activation)]
    )
    model.compile(keras.optimizers.Adam(0.01), loss)
    model.fit(rows, targets, batch_size=100, epochs=10, verbose=0)
    if name == "offset":
        model.layers[-1].bias.assign_add([50.0, 50.0])
    model.save(f"{name}.keras")
    model.export(f"{name}.onnx", format="onnx", verbose=False)
    quantization.quantize_dynamic(f"{name}.onnx", f"{name}-weights.onnx")
    write_litert(model, f"{name}-weights.tflite")
    for kind, calibration in CALIBRATIONS.items():
        quantization.quantize_static(f"{name}.onnx", f"{name}-{kind}.onnx", Reader(calibration))
        write_litert(model, f"{name}-{kind}.tflite", calibration)

# Weights alone, behind `DequantizeLinear`.
stored = onnx.load("classes.onnx")
for weight in [each for each in stored.graph.initializer if len(each.dims) == 2]:
    values, name = onnx.numpy_helper.to_array(weight), weight.name
    scale = np.abs(values).max() / 127
    weight.CopyFrom(
        onnx.numpy_helper.from_array(np.round(values / scale).astype("int8"), f"{name}q")
    )
    stored.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(scale), f"{name}s"))
    stored.graph.node.insert(
        0, onnx.helper.make_node("DequantizeLinear", [f"{name}q", f"{name}s"], [name])
    )
onnx.save(stored, "classes-dequantized.onnx")

# Two inputs that the file does not name, with a signature and without.
pair = [keras.Input((4,), name="left"), keras.Input((4,), name="right")]
model = keras.Model(pair, pair[0] - 2 * pair[1])
model.save("pair.keras")
function = tf.function(model).get_concrete_function([tf.TensorSpec((1, 4))] * 2)
for name, holder in {"signed": model, "unsigned": None}.items():
    with open(f"pair-{name}.tflite", "wb") as opened:
        opened.write(tf.lite.TFLiteConverter.from_concrete_functions([function], holder).convert())
