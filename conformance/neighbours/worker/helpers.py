"""The functions that scripts call besides Keras's. A repro holds the source of those it uses."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import layers, ops


def enable_64_bits() -> None:
    if keras.config.backend() == "jax":
        import jax

        jax.config.update("jax_enable_x64", True)


def as_text(values: np.ndarray) -> Any:
    return ops.convert_to_tensor(values) if keras.config.backend() == "tensorflow" else values


def as_sparse(values: np.ndarray) -> Any:
    values = np.where(np.arange(values.size).reshape(values.shape) % 2, values, 0 * values)
    if keras.config.backend() == "jax":
        from jax.experimental import sparse

        return sparse.BCOO.fromdense(values)
    import tensorflow as tf

    return tf.sparse.from_dense(values)


def as_ragged(values: np.ndarray) -> Any:
    import tensorflow as tf

    lengths = [max(values.shape[1] - row, 1) for row in range(len(values))]
    return tf.RaggedTensor.from_tensor(values, lengths)


def sample(values: Any) -> np.ndarray:
    flat = np.ravel(values if isinstance(values, np.ndarray) else ops.convert_to_numpy(values))
    return flat[:: len(flat) // 1000 + 1]


def as_fact(value: Any) -> str:
    """A plain value as text, which is the same for 1 and 1.0, and whatever its address."""
    import re

    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return f"{value:.6g}"
    return re.sub(r"0x[0-9a-f]+", "0x", repr(value))


def draw_weights(*owners: Any) -> None:
    """Initial weights hide faults, and differ between backends. These do neither."""
    rng = np.random.default_rng(0)
    for weight in {id(w): w for owner in owners for w in owner.trainable_weights}.values():
        if "float" in weight.dtype:
            weight.assign(rng.uniform(-1, 1, weight.shape).astype(weight.dtype))


def in_layer(call: Callable[..., Any], *inputs: Any) -> Any:
    """Keras traces a layer that does not say what it returns."""
    return layers.Lambda(lambda tensors: call(*tensors), autocast=False)(list(inputs))


def in_graph(call: Callable[..., Any], shapes: Any = None, xla: bool = False) -> Any:
    if keras.config.backend() == "jax":
        import jax

        return jax.jit(call)
    if keras.config.backend() == "torch":
        import torch

        torch.compiler.reset()
        return torch.compile(call, backend="eager")
    import tensorflow as tf

    def traced(*tensors: Any) -> Any:
        tensors = tuple(ops.convert_to_tensor(each) for each in tensors)
        specs = shapes and [tf.TensorSpec(s, t.dtype) for s, t in zip(shapes, tensors, strict=True)]
        return tf.function(call, specs, autograph=False, jit_compile=xla)(*tensors)

    return traced


def weighted_sum(outputs: Any) -> Any:
    """A plain sum of a softmax or of a norm has no gradient."""
    total = 0.0
    for y in keras.tree.flatten(outputs):
        if "float" in str(getattr(y, "dtype", "")):
            shape = tuple(y.shape)
            factors = np.cos(np.arange(int(np.prod(shape)), dtype="float32")).reshape(shape)
            total += ops.sum(ops.multiply(ops.cast(y, "float32"), factors))
    return total


def gradients(call: Callable[..., Any]) -> Callable[..., Any]:
    """With respect to each float input."""

    def slopes(*given: Any) -> Any:
        inputs = [ops.convert_to_tensor(each) for each in given]
        places = tuple(i for i, each in enumerate(inputs) if "float" in str(each.dtype))
        if keras.config.backend() == "jax":
            import jax

            return list(jax.grad(lambda *x: weighted_sum(call(*x)), places)(*inputs))
        if keras.config.backend() == "torch":
            import torch

            inputs = [x.clone().requires_grad_(i in places) for i, x in enumerate(inputs)]
            floats = [inputs[i] for i in places]
            return list(torch.autograd.grad(weighted_sum(call(*inputs)), floats, allow_unused=True))
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(floats := [inputs[i] for i in places])
            total = weighted_sum(call(*inputs))
        return [g if g is None else tf.convert_to_tensor(g) for g in tape.gradient(total, floats)]

    return slopes


def remade(it: Any) -> Any:
    return type(it).from_config(it.get_config())


def deserialized(it: Any) -> Any:
    import json

    text = json.dumps(keras.saving.serialize_keras_object(it))
    return keras.saving.deserialize_keras_object(json.loads(text), own_classes(it), False)


def deep_copy(it: Any) -> Any:
    import copy

    return copy.deepcopy(it)


def native_variable(it: Any) -> Any:
    if keras.config.backend() == "torch":
        import torch

        return torch.nn.Parameter(torch.tensor(it.numpy()))
    import tensorflow as tf

    return tf.Variable(it.numpy())


def own_classes(it: Any) -> dict[str, Any]:
    parts = list(it._flatten_layers()) if isinstance(it, layers.Layer) else [it]
    return {type(p).__name__: type(p) for p in parts if not type(p).__module__.startswith("keras")}


def reloaded(model: Any, file: str) -> Any:
    model.save(file)
    return keras.saving.load_model(file, own_classes(model), safe_mode=False)


def from_config(model: Any) -> Any:
    with keras.saving.custom_object_scope(own_classes(model)):
        copy = type(model).from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy


def with_saved_weights(model: Any) -> Any:
    model.save_weights("model.weights.h5")
    copy = keras.models.clone_model(model)
    copy.load_weights("model.weights.h5")
    return copy


def pickled(model: Any) -> Any:
    import pickle

    with keras.saving.custom_object_scope(own_classes(model)):
        return pickle.loads(pickle.dumps(model))


def cloned(model: Any) -> Any:
    copy = keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    return copy


def fresh_inputs(model: Any) -> Any:
    def like(x: Any) -> Any:
        return keras.Input(batch_shape=x.shape, dtype=x.dtype)

    return like(model.inputs[0]) if len(model.inputs) == 1 else list(map(like, model.inputs))


def nested(model: Any) -> Any:
    inputs = fresh_inputs(model)
    return keras.Model(inputs, model(inputs))


def sliced(model: Any) -> Any:
    """Cuts the model back out of a longer one."""
    middle = keras.tree.map_structure(
        lambda x: layers.Identity(dtype=x.dtype)(x), fresh_inputs(model)
    )
    return keras.Model(middle, model(middle))


def compiled(model: Any) -> Any:
    count = len(model.outputs)
    model.compile(keras.optimizers.SGD(0.1, momentum=0.5), "mse", metrics=["mae"] * count)
    return model


def frozen(model: Any) -> Any:
    model.trainable = False
    return model


def targets(model: Any, x: Any) -> Any:
    if not model.compiled:
        compiled(model)
    return keras.tree.map_structure(lambda y: np.ones(tuple(y.shape), "float32"), model(x))


def fitted(model: Any, x: Any) -> Any:
    model.logs = model.fit(x, targets(model, x), epochs=2, shuffle=False, verbose=0).history
    return model


def evaluated(model: Any, x: Any) -> Any:
    model.logs = model.evaluate(x, targets(model, x), return_dict=True, verbose=0)
    return model


def quantized(model: Any, mode: str) -> Any:
    model.quantize(mode)
    return model


def with_lora(model: Any) -> Any:
    for layer in model._flatten_layers():
        if hasattr(layer, "enable_lora"):
            layer.enable_lora(2)
    draw_weights(model)
    return model


def exported(model: Any) -> Any:
    on_torch = keras.config.backend() == "torch"
    model.export("model.onnx" if on_torch else "model", "onnx" if on_torch else "tf_saved_model")
    return model


def batches_of(data: Any, size: int) -> list[Any]:
    data = keras.tree.map_structure(ops.convert_to_numpy, data)
    starts = range(0, len(keras.tree.flatten(data)[0]), size)
    return [keras.tree.map_structure(lambda x, at=at: x[at : at + size], data) for at in starts]


def as_generator(data: Any, size: int) -> Iterator[Any]:
    yield from batches_of(data, size)


def as_py_dataset(data: Any, size: int) -> Any:
    batches = batches_of(data, size)
    methods = {"__len__": lambda _: len(batches), "__getitem__": lambda _, at: batches[at]}
    return type("Batches", (keras.utils.PyDataset,), methods)()


def as_tf_dataset(data: Any, size: int) -> Any:
    import tensorflow as tf

    arrays = keras.tree.map_structure(ops.convert_to_numpy, data)
    return tf.data.Dataset.from_tensor_slices(arrays).batch(size)


def as_torch_loader(data: Any, size: int) -> Any:
    import torch

    return torch.utils.data.DataLoader(batches_of(data, size), batch_size=None)
