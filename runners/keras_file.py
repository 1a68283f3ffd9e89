"""`model.save`, then `load_model`."""

import functools
from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Subject
from conformance.paths import Role

from ._source import Source, inline

FILE = "model.keras"


def export(subject: Subject) -> None:
    subject.model.save(subject.folder / FILE)


def reload(file: Any, classes: dict[str, Any]) -> Any:
    import keras

    # We wrote this file a moment ago, and a `Lambda` cannot load in safe mode.
    return keras.saving.load_model(file, custom_objects=classes, safe_mode=False)


def load(subject: Subject) -> Loaded:
    model = reload(subject.folder / FILE, dict(subject.classes))
    return Loaded(functools.partial(model, training=subject.training))


def script(scene: Scene) -> Script:
    classes = {name: Source(name) for name in scene.custom_objects}
    save, backend = [f'model.save("{FILE}")'], ""
    if origin := scene.options.get("from"):
        backend = f'"{origin}" if "save" in sys.argv else "{scene.backend}"'
        save = [
            f'if "save" in sys.argv:  # The script runs itself on {origin}, to write the file.',
            "    model.save(sys.argv[-1])",
            "    sys.exit()",
            f'saving = [sys.executable, __file__, "save", os.path.abspath("{FILE}")]',
            "subprocess.run(saving, check=True)",
        ]
    return Script(
        [*save, *inline(reload, "reloaded", file=FILE, classes=classes)],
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
    file=FILE,
    role=Role.RELOAD,
)
