"""Ops that need all of TensorFlow at run time, written with those that LiteRT and ONNX have."""

from typing import Any

from conformance import Remedy

from ._frameworks import keras, ops, tf
from ._images import arguments
from ._trace import TENSORFLOW, tensor


def _index(original: Any, x: Any, index: Any, *others: Any) -> Any:
    """LiteRT's slice adds no axis where two sizes are free."""
    if not (isinstance(index, tuple) and any(each is None for each in index)):
        return NotImplemented
    y = original(x, tuple(each for each in index if each is not None), *others)
    kept = [each for each in index if each is None or each is ... or isinstance(each, slice)]
    split = next((place for place, each in enumerate(kept) if each is ...), len(kept))
    for place in (place for place in range(split) if kept[place] is None):
        y = tf.expand_dims(y, place)
    for place in (p for p in reversed(range(split, len(kept))) if kept[p] is None):
        y = tf.expand_dims(y, place - len(kept))
    return y


def _repeat(original: Any, x: Any, repeats: Any, axis: int | None = None) -> Any:
    """Behind TensorFlow's own the converter knows no size, and a convolution needs its channels."""
    if not isinstance(repeats, int) or axis is None:
        return NotImplemented
    return tf.gather(x, tf.range(tf.shape(x)[axis] * repeats) // repeats, axis=axis)


def _signbit(original: Any, x: Any) -> Any:
    """`argmax` and `argmin` use it, to tell -0 from 0."""
    x = tensor(x)
    return (x < 0) | (1 / x < 0) & (x == 0) if x.dtype.is_floating else NotImplemented


def _tile(original: Any, x: Any, repeats: Any) -> Any:
    return original(x, tf.unstack(repeats)) if tf.is_tensor(repeats) else NotImplemented


def _conv(original: Any, *args: Any, **options: Any) -> Any:
    """Keras hands a convolution with groups or with its channels first to XLA."""
    given = arguments(original, *args, **options)
    x, kernel = tensor(given["inputs"]), tensor(given["kernel"])
    is_first = (given["data_format"] or keras.config.image_data_format()) == "channels_first"
    x = ops.moveaxis(x, 1, -1) if is_first else x
    if (groups := x.shape[-1] // kernel.shape[-2]) == 1 and not is_first:
        return NotImplemented
    pairs = zip(tf.split(x, groups, -1), tf.split(kernel, groups, -1), strict=True)
    given["data_format"] = "channels_last"
    y = tf.concat([original(**given | {"inputs": a, "kernel": b}) for a, b in pairs], -1)
    return ops.moveaxis(y, -1, 1) if is_first else y


def _bias_add(original: Any, x: Any, bias: Any, data_format: str | None = None) -> Any:
    """With the channels first, the converter takes every tensor for one of rank 4."""
    if data_format != "NCHW":
        return NotImplemented
    return x + tf.reshape(bias, [-1] + [1] * (len(x.shape) - 2))


def _ctc_decode(original: Any, *args: Any, **options: Any) -> Any:
    given = arguments(original, *args, **options)
    if given["strategy"] != "greedy":
        return NotImplemented
    scores, blank = tensor(given["inputs"]), given["mask_index"]
    blank = (-1 if blank is None else blank) % scores.shape[-1]
    steps, best = tf.range(tf.shape(scores)[1]), tf.argmax(scores, -1, "int32")
    counts = steps < tf.expand_dims(tensor(given["sequence_lengths"], "int32"), 1)
    kept = counts & (best != blank)
    if given["merge_repeated"]:
        kept &= best != tf.pad(best, [[0, 0], [1, 0]], constant_values=-1)[:, :-1]
    order = tf.math.top_k(tf.cast(kept, "float32"), tf.shape(scores)[1]).indices
    decoded = tf.gather(tf.where(kept, best, -1), order, batch_dims=1)
    total = tf.reduce_sum(tf.where(counts, tf.reduce_max(scores, -1), 0.0), 1, keepdims=True)
    return tf.expand_dims(decoded, 0), -total


REMEDY = Remedy(
    "builtins",
    "written with operators that the runtime has",
    cures=["litert-needs-flex", "litert-channels-first", "tf2onnx-xla-convolution"],
    runners=TENSORFLOW,
    cases=["convolution/conv1d@channels_first"],
    replaces={
        "tensorflow.Tensor.__getitem__": _index,
        "backend.numpy.repeat": _repeat,
        "backend.numpy.signbit": _signbit,
        "backend.numpy.tile": _tile,
        "backend.nn.conv": _conv,
        "tensorflow.nn.bias_add": _bias_add,
        "backend.nn.ctc_decode": _ctc_decode,
    },
)
