"""Runs every path of one backend through its runner and through its script, in this process.

Run as `python run_both_ways.py` in an empty folder, with KERAS_BACKEND set. It writes `ways.json`.
"""

import contextlib
import importlib.util
import json
import os
import pathlib
import tempfile

if os.environ["KERAS_BACKEND"] == "torch":
    import torch  # noqa: F401  (Keras may crash if it imports TensorFlow first)

import keras
import numpy as np
from keras import layers

from conformance import Scene, Subject, Tensor, to_outputs, trees
from conformance.paths import all_paths
from conformance.records.error_text import signature

BACKEND = keras.config.backend()


def single():
    inputs = keras.Input((3,), name="features")
    return keras.Model(inputs, layers.Dense(2)(inputs)), Tensor("batch", 3)


def nested():
    # The keys are out of order, since Keras sorts them and torch does not.
    inputs = {name: keras.Input((3,), name=name) for name in ("right", "left")}
    outputs = [layers.Dense(2)(inputs["left"]), inputs["left"] - inputs["right"]]
    return keras.Model(inputs, outputs), {name: Tensor("batch", 3) for name in inputs}


def stateful():
    inputs = keras.Input(batch_shape=(2, 2, 3), name="features")
    return keras.Model(inputs, layers.SimpleRNN(2, stateful=True)(inputs)), Tensor(2, 2, 3)


def random_in_training():
    inputs = keras.Input((2, 2, 3), name="features")
    model = keras.Model(inputs, layers.RandomBrightness(0.5, seed=1)(inputs))
    return model, Tensor("batch", 2, 2, 3)


EXTRA_MODELS = {"jit_trace": [stateful, random_in_training]}


def draw(inputs, batch):
    rng = np.random.default_rng(batch)
    return trees.map_leaves(
        lambda tensor: rng.normal(size=tensor.shape({"batch": batch})).astype("float32"), inputs
    )


def make_subject(make, path):
    keras.backend.clear_session(free_memory=False)  # Errors name layers, so names start afresh.
    model, inputs = make()
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(size=weight.shape).astype("float32"))
    example = draw(inputs, 2)
    outputs = model(example, training=False)
    return Subject(
        backend=BACKEND,
        inputs=inputs,
        names=[tensor.name for tensor in model.inputs],
        options={"codegen": "off"} if "codegen" in path.options else {},
        training=False,
        custom_objects=[],
        trains_by_default=make is random_in_training,
        traced={"batch": 2},
        functional=True,
        model=model,
        example=example,
        folder=pathlib.Path.cwd(),
        classes={},
        outputs=trees.map_leaves(lambda _: 0, outputs),
        rebuild=lambda: make()[0],
    )


def by_runner(path, subject, x):
    if path.export:
        path.export(subject)
    loaded = path.load(subject)
    return loaded.call(x), loaded.outputs and [spec.shape for spec in loaded.outputs]


def by_script(path, subject, x):
    script = path.script(Scene(**{name: vars(subject)[name] for name in Scene.__annotations__}))
    # Like a repro, it imports only the modules that its lines use.
    lines = [*script.definitions, *script.prepare, f"actual = {script.run}"]
    lines.append(f"declared = {script.declared or None}")
    text = "\n".join(lines)
    imports = [f"import {name}\n" for name in script.imports if f"{name.split()[-1]}." in text]
    scope = {"keras": keras, "np": np, "model": subject.model, "x": x, "example": subject.example}
    scope["__name__"] = "__main__"
    exec("".join(imports) + text, scope)
    return scope["actual"], scope["declared"]


def outcome(way, path, make):
    with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.chdir(folder):
        subject = make_subject(make, path)
        # Another size than the traced one shows whether both ways declare the same dynamic axes.
        traced_only = path.role.name == "GRADIENTS" or BACKEND in path.static_on
        try:
            outputs, declared = way(path, subject, draw(subject.inputs, 2 if traced_only else 3))
            found = [(each.dtype, each.values.tolist()) for each in to_outputs(outputs)]
        except Exception as error:  # noqa: BLE001  (the two ways must also fail alike)
            return {"error": f"{type(error).__name__}: {signature(str(error))}"}
        return {"outputs": found, "declared": declared}


def main():
    ways = {}
    for path in all_paths().values():
        if path.cost(BACKEND) and all(map(importlib.util.find_spec, path.modules(BACKEND))):
            for make in [single, nested, *EXTRA_MODELS.get(path.name, [])]:
                both = [outcome(way, path, make) for way in (by_runner, by_script)]
                ways[f"{path.name} {make.__name__}"] = both
    pathlib.Path("ways.json").write_text(json.dumps(ways))


if __name__ == "__main__":
    main()
