"""Faults from Keras's public tracker that a release has since fixed. Each function raises while its
fault is there.
"""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

Check = Callable[[], None]


@dataclass(frozen=True)
class Reported:
    number: int  # The issue or pull request in keras-team/keras.
    layer: str  # A public class name, or "ops.roll", "ops.image.resize", "ops.linalg.norm".
    backend: str
    fails_in: str  # The newest of 3.10.0, 3.12.0, 3.14.0 and 3.15.0 that has it.
    check: Callable[[], None]


FAULTS: list[Reported] = []


def reported(number: int, layer: str, backend: str, fails_in: str) -> Callable[[Check], Check]:
    """Add the decorated check to `FAULTS`."""

    def register(check: Check) -> Check:
        FAULTS.append(Reported(number, layer, backend, fails_in, check))
        return check

    return register


def _sample(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape).astype("float32")


def _assert_close(actual: Any, expected: Any, atol: float = 1e-5) -> None:
    """Compare shapes too, which NumPy would broadcast for a scalar."""
    actual, expected = ops.convert_to_numpy(actual), ops.convert_to_numpy(expected)
    assert actual.shape == expected.shape, f"{actual.shape} is not {expected.shape}"
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=atol, equal_nan=False)


def _from_config(layer: Any) -> Any:
    return type(layer).from_config(layer.get_config())


# Layers


@reported(19909, "Conv1DTranspose", "torch", "3.10.0")
def zero_output_padding_refused() -> None:
    """An `output_padding` of 0 raised, though any value below the stride is legal."""
    layer = layers.Conv1DTranspose(1, 3, strides=2, output_padding=0, kernel_initializer="ones")
    _assert_close(layer(np.ones((1, 2, 1), "float32")), np.reshape([1, 1, 2, 1, 1], (1, 5, 1)))


@reported(21268, "RandomGrayscale", "torch", "3.10.0")
def symbolic_call_made_a_cycle() -> None:
    """A symbolic call returned its own input, which put a cycle in the model's graph."""
    inputs = keras.Input((4, 5, 3))
    model = keras.Model(inputs, layers.RandomGrayscale()(layers.Rescaling(2.0)(inputs)))
    x = _sample(2, 4, 5, 3)
    _assert_close(model(x, training=False), 2 * x)


@reported(21320, "SpectralNormalization", "torch", "3.10.0")
def rank_fixed_by_the_first_call() -> None:
    """A wrapped `Dense` refused inputs of another rank than the one it was built on."""
    layer = layers.SpectralNormalization(layers.Dense(2))
    layer(_sample(4, 3))
    x = _sample(4, 6, 3)
    _assert_close(layer(x), x @ ops.convert_to_numpy(layer.layer.kernel))


@reported(21519, "Reshape", "torch", "3.10.0")
def free_dimension_fixed_by_the_first_call() -> None:
    """The -1 of the target shape was resolved once, so an input of another length raised."""
    layer = layers.Reshape((-1, 2))
    layer(_sample(2, 4))
    x = _sample(2, 10)
    _assert_close(layer(x), x.reshape(2, 5, 2))


@reported(21979, "AugMix", "torch", "3.12.0")
def chain_count_and_depth_swapped_on_reload() -> None:
    """The config held `num_chains` and `chain_depth` under each other's key."""
    layer = _from_config(layers.AugMix(num_chains=1, chain_depth=4))
    assert (layer.num_chains, layer.chain_depth) == (1, 4)


@reported(22004, "TextVectorization", "torch", "3.12.0")
def adapted_tf_idf_failed_to_load() -> None:
    """A saved model with an adapted layer in "tf_idf" mode raised on loading."""
    layer = layers.TextVectorization(output_mode="tf_idf")
    texts = ["red fox", "red hen", "old red hen"]
    layer.adapt(texts)
    model = keras.Sequential([keras.Input((1,), dtype="string"), layer])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.keras"
        model.save(path)
        loaded = keras.saving.load_model(path)
    _assert_close(loaded.layers[0](texts), layer(texts))


@reported(22065, "Normalization", "torch", "3.12.0")
def statistics_over_separate_axes_refused() -> None:
    """A given mean and variance over two axes that are not neighbours raised."""
    x, mean = _sample(2, 3, 4, 5), _sample(3, 5)
    layer = layers.Normalization(axis=(1, 3), mean=mean, variance=np.full((3, 5), 4.0))
    _assert_close(layer(x), (x - mean[:, None]) / 2)


@reported(22192, "RandomRotation", "torch", "3.12.0")
def segmentation_classes_blended() -> None:
    """Segmentation masks were interpolated like images, which made up classes."""
    masks = np.where(_sample(2, 6, 6, 1) > 0, 7, 0).astype("float32")
    data = {"images": _sample(2, 6, 6, 3), "segmentation_masks": masks}
    rotated = layers.RandomRotation((0.05, 0.1), seed=0)(data, training=True)
    assert set(np.unique(ops.convert_to_numpy(rotated["segmentation_masks"]))) == {0, 7}


@reported(22201, "RMSNormalization", "torch", "3.12.0")
def descending_axes_refused() -> None:
    """Axes in descending order gave a scale of the transposed shape, and the call raised."""
    x = _sample(2, 5, 3)
    expected = x / np.sqrt(np.mean(x**2, axis=(1, 2), keepdims=True) + 1e-6)
    _assert_close(layers.RMSNormalization(axis=[-1, -2], epsilon=1e-6)(x), expected)


@reported(22336, "StringLookup", "torch", "3.12.0")
def one_hot_inferred_without_inner_axes() -> None:
    """The inferred shape in "one_hot" mode kept only the batch axis of the input."""
    layer = layers.StringLookup(vocabulary=["x", "y", "z"], output_mode="one_hot")
    assert layer(keras.Input((5, 2), dtype="string")).shape == (None, 5, 2, 4)


@reported(22361, "Attention", "torch", "3.14.0")
def more_than_three_axes_refused() -> None:
    """Dot scores transposed the key as if it had three axes, so a fourth raised."""
    query, value = _sample(2, 3, 4, 6), _sample(2, 3, 5, 6)
    scores = np.exp(query @ value.swapaxes(-1, -2))
    expected = scores / scores.sum(-1, keepdims=True) @ value
    _assert_close(layers.Attention()([query, value]), expected)


@reported(22586, "GroupNormalization", "torch", "3.14.0")
def large_inputs_overflowed_in_mixed_precision() -> None:
    """Under "mixed_float16", inputs beyond the range of float16 gave NaN."""
    x = 1e5 * _sample(1, 3, 4)
    layer = layers.GroupNormalization(groups=1, dtype="mixed_float16")
    _assert_close(layer(x), (x - x.mean()) / x.std(), atol=1e-2)


@reported(23023, "RandomContrast", "torch", "3.14.0")
def data_format_lost_on_reload() -> None:
    """The config left out `data_format`, so a reloaded layer averaged over the wrong axes."""
    layer = layers.RandomContrast(0.9, seed=1, data_format="channels_first")
    copy = _from_config(layer)
    x = 128 + 20 * _sample(2, 3, 4, 5)
    _assert_close(copy(x, training=True), layer(x, training=True))


@reported(23029, "Attention", "torch", "3.14.0")
def attention_seed_lost_on_reload() -> None:
    """The config left out `seed`, so a reloaded layer dropped other scores."""
    layer = layers.Attention(dropout=0.5, seed=1)
    copy = _from_config(layer)
    x = _sample(2, 6, 3)
    _assert_close(copy([x, x], training=True), layer([x, x], training=True))


@reported(23191, "RandomCrop", "torch", "3.15.0")
def segmentation_masks_turned_to_floats() -> None:
    """Integer segmentation masks came out as floats, blended where the crop had to resize."""
    masks = np.where(_sample(2, 4, 4, 1) > 0, 7, 0).astype("int32")
    data = {"images": _sample(2, 4, 4, 3), "segmentation_masks": masks}
    cropped = layers.RandomCrop(6, 6, seed=0)(data, training=True)
    result = ops.convert_to_numpy(cropped["segmentation_masks"])
    assert result.dtype == "int32"
    assert set(np.unique(result)) == {0, 7}


@reported(23518, "RandomCrop", "torch", "3.15.0")
def boxes_shifted_along_the_wrong_axes() -> None:
    """Boxes were shifted left by the crop's top offset, and up by its left offset."""
    images = np.arange(400, dtype="float32").reshape(1, 20, 20, 1)
    box = np.array([[[8, 9, 11, 12]]], "float32")
    data = {"images": images, "bounding_boxes": {"boxes": box.copy(), "labels": np.ones((1, 1))}}
    cropped = layers.RandomCrop(20, 13, seed=1, bounding_box_format="xyxy")(data, training=True)
    top, left = divmod(int(cropped["images"][0, 0, 0, 0]), 20)
    assert top != left, "equal offsets would hide the fault"
    _assert_close(cropped["bounding_boxes"]["boxes"], box - [left, top, left, top])


@reported(23674, "SimpleRNN", "torch", "3.15.0")
def recurrent_seed_lost_on_reload() -> None:
    """The config left out `seed`, so a reloaded layer dropped other inputs."""
    layer = layers.SimpleRNN(
        2, dropout=0.5, seed=1, kernel_initializer="ones", recurrent_initializer="identity"
    )
    copy = _from_config(layer)
    x = _sample(4, 3, 8)
    _assert_close(copy(x, training=True), layer(x, training=True))


@reported(23688, "Bidirectional", "torch", "3.15.0")
def backward_width_ignored_in_inference() -> None:
    """The inferred width was twice the forward layer's, whatever the backward layer's was."""
    layer = layers.Bidirectional(layers.LSTM(2), backward_layer=layers.LSTM(5, go_backwards=True))
    assert layer(keras.Input((4, 3))).shape == (None, 7)


# Ops


@reported(21959, "ops.image.extract_patches", "torch", "3.12.0")
def symbolic_call_with_strides_refused() -> None:
    """A symbolic call raised whenever `strides` was given."""
    patches = ops.image.extract_patches(keras.Input((7, 9, 2)), (3, 3), strides=(2, 2))
    assert patches.shape == (None, 3, 4, 18)


@reported(22046, "ops.image.gaussian_blur", "numpy", "3.12.0")
def even_blur_kernel_refused() -> None:
    """A kernel of even size was padded by one pixel too many, and the call raised."""
    blurred = ops.image.gaussian_blur(np.ones((1, 7, 7, 3), "float32"), kernel_size=(2, 2))
    assert blurred.shape == (1, 7, 7, 3)
    _assert_close(blurred[:, 1:-1, 1:-1], np.ones((1, 5, 5, 3)))


@reported(22523, "ops.argmax", "torch", "3.12.0")
def kept_axes_inferred_at_full_size() -> None:
    """With `keepdims` and no axis, the inferred shape was that of the input."""
    assert ops.argmax(keras.KerasTensor((2, 6)), keepdims=True).shape == (1, 1)


@reported(22525, "ops.cross", "torch", "3.12.0")
def vector_axis_inferred_in_the_wrong_place() -> None:
    """The inferred shape had the vector axis before the last one."""
    x = keras.KerasTensor((2, 5, 3))
    assert ops.cross(x, x).shape == (2, 5, 3)


@reported(22529, "ops.istft", "torch", "3.12.0")
def length_ignored_in_inference() -> None:
    """The inferred shape ignored `length`."""
    x = keras.KerasTensor((2, 6, 5))
    assert ops.istft((x, x), 8, 2, 8, length=7, center=False).shape == (2, 7)


@reported(22530, "ops.quantile", "torch", "3.12.0")
def quantile_axis_missing_in_inference() -> None:
    """A list of quantiles did not add its axis to the inferred shape."""
    assert ops.quantile(keras.KerasTensor((4, 6)), [0.25, 0.75], axis=1).shape == (2, 4)


@reported(22537, "ops.argpartition", "torch", "3.14.0")
def flat_partition_refused() -> None:
    """`axis=None` raised instead of partitioning the flattened input."""
    x = _sample(3, 4)
    indices = ops.convert_to_numpy(ops.argpartition(x, 5, axis=None))
    assert indices.shape == (12,)
    assert indices[5] == np.argsort(x, axis=None)[5]


@reported(22544, "ops.sort", "torch", "3.12.0")
def flat_sort_refused() -> None:
    """`axis=None` raised instead of sorting the flattened input."""
    x = _sample(3, 4)
    _assert_close(ops.sort(x, axis=None), np.sort(x, axis=None))


@reported(22902, "ops.image.resize", "torch", "3.14.0")
def left_padding_ignored_the_fill_value() -> None:
    """Padding to the aspect ratio filled the left side with ones."""
    x = np.zeros((1, 4, 4, 1), "float32")
    resized = ops.image.resize(x, (4, 8), pad_to_aspect_ratio=True, fill_value=3.0)
    _assert_close(resized, np.pad(x, [(0, 0), (0, 0), (2, 2), (0, 0)], constant_values=3))


@reported(22906, "ops.prod", "torch", "3.14.0")
def later_axes_shifted_during_reduction() -> None:
    """Axes were reduced one by one in ascending order, so the later ones had moved."""
    x = _sample(3, 2, 4)
    _assert_close(ops.prod(x, axis=(1, 2)), np.prod(x, axis=(1, 2)))


@reported(22988, "ops.inner", "torch", "3.14.0")
def inner_product_inferred_as_a_scalar() -> None:
    """The inferred shape was a scalar's for inputs of any rank."""
    assert ops.inner(keras.KerasTensor((2, 3)), keras.KerasTensor((6, 3))).shape == (2, 6)


@reported(22993, "ops.matmul", "torch", "3.14.0")
def vector_operand_left_an_axis_in_inference() -> None:
    """A vector operand left an axis of size 1 in the inferred shape."""
    assert ops.matmul(keras.KerasTensor((5, 2)), keras.KerasTensor((2,))).shape == (5,)


@reported(23013, "ops.median", "torch", "3.14.0")
def lower_middle_value_taken() -> None:
    """The median of an even count was the lower middle value, not the mean of the two."""
    x = _sample(3, 6)
    _assert_close(ops.median(x, axis=1), np.median(x, axis=1))


@reported(23424, "ops.corrcoef", "torch", "3.15.0")
def correlations_inferred_with_the_input_shape() -> None:
    """The inferred shape was that of the input, not a square with a side for each row."""
    assert ops.corrcoef(keras.KerasTensor((2, 7))).shape == (2, 2)


@reported(23425, "ops.sparsemax", "torch", "3.15.0")
def threshold_too_high() -> None:
    """With more than one logit in the support, the result did not sum to 1."""
    _assert_close(ops.sparsemax(np.array([[0.6, -2.0, 0.4]], "float32")), np.array([[0.6, 0, 0.4]]))


@reported(23535, "ops.sum", "torch", "3.15.0")
def keepdims_ignored_without_an_axis() -> None:
    """With no axis, `keepdims` was ignored and the result was a scalar."""
    x = _sample(3, 4)
    _assert_close(ops.sum(x, keepdims=True), np.sum(x, keepdims=True))


def _passes(check: Check) -> bool:
    try:
        check()
    except Exception:  # noqa: BLE001
        return False
    return True


if __name__ == "__main__":
    current = [fault for fault in FAULTS if fault.backend == keras.backend.backend()]
    print(json.dumps({fault.number: _passes(fault.check) for fault in current}))
