"""The option `after`: what a model has been through by the time that it is exported.

Each life ends with the weights that the model had, so the artifact has the same right outputs.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from conformance import Path, Scene, Script, Subject
from conformance.paths import LIFE

from ._source import Source, inline, source_of

_FILE = "lived.keras"


def reloaded(model: Any, classes: dict[str, Any], file: str) -> Any:
    import keras

    model.save(file)
    return keras.saving.load_model(file, custom_objects=classes, safe_mode=False)


def fitted(model: Any, example: Any) -> Any:
    import keras

    weights = [np.array(values) for values in model.get_weights()]
    outputs = model(example, training=False)
    model.compile("adam", keras.tree.map_structure(lambda y: "mse", outputs))
    targets = keras.tree.map_structure(lambda y: np.ones(tuple(y.shape), "float32"), outputs)
    model.fit(example, targets, shuffle=False, verbose=0)
    model.set_weights(weights)
    return model


def cut_out(model: Any, example: Any, ports: list[Any]) -> Any:
    """The model becomes the middle of a larger one, and is cut out of that."""
    import keras

    starts = [keras.Input(batch_shape=shape, dtype=dtype) for _, shape, dtype in ports]
    middles = [keras.layers.Identity(autocast=False)(each) for each in starts]
    middles = keras.tree.pack_sequence_as(example, middles)
    ends = model(middles)
    keras.Model(starts, [keras.layers.Identity()(each) for each in keras.tree.flatten(ends)])
    part = keras.Model(middles, ends)
    for each, (name, _, _) in zip(part.inputs, ports, strict=True):
        each.name = name
    return part


def halve_weights(model: Any) -> list[Any]:
    """So that a second export shows it if it holds anything of the first."""
    kept = [(weight, np.array(weight.numpy())) for weight in model.trainable_weights]
    for weight, values in kept:
        weight.assign(values / 2)
    return kept


def restore_weights(kept: list[Any]) -> None:
    for weight, values in kept:
        weight.assign(values)


def _ports(scene: Scene) -> list[Any]:
    pairs = zip(scene.names, scene.tensors, strict=True)
    return [(name, tensor.symbolic_shape, tensor.dtype) for name, tensor in pairs]


def _names_after_reload(subject: Subject, model: Any) -> list[str]:
    """An input that was given no name comes back under that of its layer."""
    return [
        model.inputs[index].name if name.startswith("keras_tensor") else name
        for index, name in enumerate(subject.names)
    ]


def _ready(subject: Subject) -> Subject:
    model = subject.model
    match subject.options.get(LIFE):
        case "reload":
            model = reloaded(model, dict(subject.classes), str(subject.folder / _FILE))
            subject = replace(subject, names=_names_after_reload(subject, model))
        case "fit":
            model = fitted(model, subject.example)
        case "cut":
            model = cut_out(model, subject.example, _ports(subject))
    return replace(subject, model=model)


def _readying(scene: Scene) -> list[str]:
    match scene.options.get(LIFE):
        case "reload":
            classes = {name: Source(name) for name in scene.custom_objects}
            lines = inline(reloaded, "model", classes=classes, file=_FILE)
        case "fit":
            lines = inline(fitted, "model")
        case "cut":
            lines = inline(cut_out, "model", ports=_ports(scene))
        case _:
            return []
    return [*lines, "model(x, training=False)"]


def with_lives(path: Path) -> Path:
    def export(subject: Subject) -> None:
        assert path.export is not None
        if subject.options.get(LIFE) == "export":
            kept = halve_weights(subject.model)
            path.export(subject)
            restore_weights(kept)
        path.export(subject)

    def script(scene: Scene) -> Script:
        plain, readying = path.script(scene), _readying(scene)
        if scene.options.get(LIFE) != "export":
            return replace(plain, prepare=[*readying, *plain.prepare], readying=len(readying))
        first = ["kept = halve_weights(model)", *plain.prepare, "restore_weights(kept)"]
        definitions = [*plain.definitions, *source_of(halve_weights, restore_weights)]
        return replace(plain, prepare=[*first, *plain.prepare], definitions=definitions)

    options = {**path.options, LIFE: ["reload", "fit", "export", "cut"]}
    return replace(path, ready=_ready, export=export, script=script, options=options)
