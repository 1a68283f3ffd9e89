"""`model.save`, then `load_model`."""

import functools

from conformance import Cost, Loaded, Path, Scene, Script, Subject
from conformance.paths import Role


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
    save, backend = ['model.save("model.keras")'], ""
    if origin := scene.options.get("from"):
        backend = f'"{origin}" if "save" in sys.argv else "{scene.backend}"'
        save = [
            f'if "save" in sys.argv:  # The script runs itself on {origin}, to write the file.',
            "    model.save(sys.argv[-1])",
            "    sys.exit()",
            'saving = [sys.executable, __file__, "save", os.path.abspath("model.keras")]',
            "subprocess.run(saving, check=True)",
        ]
    return Script(
        [*save, f'reloaded = keras.saving.load_model("model.keras"{custom}, safe_mode=False)'],
        f"reloaded(x, training={scene.training})",
        backend=backend,
    )


_WRITERS = ("numpy", "jax", "tensorflow", "torch")
PATH = Path(
    "keras_file",
    {"*": Cost.CHEAP, "openvino": Cost.SLOW_SIDE_EXPORT},
    load,
    script,
    export,
    options={"from": [*_WRITERS, "openvino"]},
    variations={
        reader: [f"from={writer}" for writer in _WRITERS if writer != reader]
        for reader in (*_WRITERS, "openvino")
    },
    is_keras=True,
    shipped=True,
    can_train=True,
    file="model.keras",
    role=Role.RELOAD,
)
