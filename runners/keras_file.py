"""`model.save`, then `load_model`."""

import functools

from conformance import Cost, Loaded, Path, Scene, Script, Subject


def export(subject: Subject) -> None:
    subject.model.save(subject.folder / "model.keras")


def load(subject: Subject) -> Loaded:
    import keras

    # We wrote this file a moment ago, and a `Lambda` cannot load in safe mode.
    model = keras.saving.load_model(
        subject.folder / "model.keras", custom_objects=dict(subject.classes), safe_mode=False
    )
    return Loaded(functools.partial(model, training=subject.training))


def script(scene: Scene) -> Script:
    objects = ", ".join(f'"{name}": {name}' for name in scene.custom_objects)
    custom = f", custom_objects={{{objects}}}" if objects else ""
    return Script(
        [
            'model.save("model.keras")',
            f'reloaded = keras.saving.load_model("model.keras"{custom}, safe_mode=False)',
        ],
        f"reloaded(x, training={scene.training})",
    )


PATH = Path("keras_file", {"*": Cost.CHEAP}, load, script, export, is_keras=True, can_train=True)
