"""The other ways in which users keep and copy a model: `.h5`, weights alone, clones, two saves."""

from collections.abc import Callable
from typing import Any

from conformance import Cost, Extras, Loaded, Path, Scene, Script, Subject
from conformance.cases.grid import Kind

from ._source import Source, inline, source_of


def compile_once(model: Any) -> None:
    """A file also holds how its model was compiled."""
    if not model.compiled:
        model.compile("adam", "mse", metrics=["mae"])


def _compiled(subject: Subject) -> Subject:
    compile_once(subject.model)
    return subject


def through_h5(model: Any, example: Any, classes: dict[str, Any], stem: str) -> Any:
    import keras

    model.save(stem + ".h5")
    return keras.saving.load_model(stem + ".h5", custom_objects=classes, safe_mode=False)


def through_weights_file(model: Any, example: Any, classes: dict[str, Any], stem: str) -> Any:
    import json

    import keras

    model.save_weights(stem + ".weights.h5")
    config = json.loads(model.to_json())
    copy = keras.saving.deserialize_keras_object(config, custom_objects=classes, safe_mode=False)
    copy.load_weights(stem + ".weights.h5")
    return copy


def through_clone(model: Any, example: Any, classes: dict[str, Any], stem: str) -> Any:
    import keras

    model.save_weights(stem + ".weights.h5")
    with keras.saving.custom_object_scope(classes):
        copy = keras.models.clone_model(model)
    if not copy.built:  # A subclassed model is built by calling it.
        copy(example)
    copy.load_weights(stem + ".weights.h5")
    return copy


def through_two_saves(model: Any, example: Any, classes: dict[str, Any], stem: str) -> Any:
    import keras

    copy = model
    for _ in range(2):
        copy.save(stem + ".keras")
        copy = keras.saving.load_model(stem + ".keras", custom_objects=classes, safe_mode=False)
    return copy


def lost_settings(model: Any, copy: Any) -> list[str]:
    """An argument such as a dropout rate changes no output here, and must be kept all the same."""
    import inspect

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return plain(value[0]) if len(value) == 1 else [plain(each) for each in value]
        return value if isinstance(value, int | float | str) else None

    lost = []
    for old, new in zip(model._flatten_layers(), copy._flatten_layers(), strict=False):
        names = inspect.signature(type(old).__init__).parameters.keys() - {"name"}
        for name in sorted(names & vars(old).keys()) if type(old) is type(new) else []:
            was, now = plain(getattr(old, name)), plain(getattr(new, name, None))
            if was != now and was is not None:
                lost.append(f"{type(old).__name__}.{name} was {was}, and is {now} in the copy")
    return lost


def _path(name: str, step: Callable[..., Any], cost: Cost, compiles: bool = False) -> Path:
    def load(subject: Subject) -> Loaded:
        copy = step(
            subject.model, subject.example, dict(subject.classes), str(subject.folder / "model")
        )
        found = Extras(lost_weights=lost_settings(subject.model, copy))
        return Loaded(lambda inputs: copy(inputs, training=False), examine=lambda inputs: found)

    def script(scene: Scene) -> Script:
        classes = {name: Source(name) for name in scene.custom_objects}
        readying = inline(compile_once) if compiles else []
        return Script(
            [*readying, *inline(step, "copy", classes=classes, stem="model")],
            "copy(x, training=False)",
            ["json"],
            definitions=source_of(lost_settings),
            audit="lost_settings(model, copy)",
            readying=len(readying),
        )

    # Configs and files are shared code, so the backends that are slower to build get fewer cases.
    costs = {"numpy": cost, "torch": cost, "jax": Cost.SIDE_COPY, "tensorflow": Cost.SIDE_COPY}
    return Path(
        name,
        costs,
        load,
        script,
        is_keras=True,
        kinds=(Kind.MODEL,),
        together_on=["*"],
        changes_model=compiles,
        ready=_compiled if compiles else None,
    )


H5 = _path("h5", through_h5, Cost.COPY, compiles=True)
WEIGHTS_FILE = _path("weights_file", through_weights_file, Cost.COPY)
CLONE = _path("clone", through_clone, Cost.SIDE_COPY)
RESAVED = _path("resaved", through_two_saves, Cost.SIDE_COPY, compiles=True)
