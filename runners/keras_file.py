"""`model.save`, then `load_model`."""

import functools
import json
from typing import Any

from packaging.version import Version

from conformance import Cost, Loaded, Path, Scene, Script, Subject
from conformance.baseline import PINNED_KERAS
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


def _with_release(release: str) -> list[str]:
    install = ["-m", "pip", "install", "--no-deps", "--target=older", f"keras=={release}"]
    return [
        f"subprocess.run([sys.executable, *{json.dumps(install)}], check=True)",
        'older = os.environ | {"PYTHONPATH": os.path.abspath("older")}',
        "subprocess.run(saving, env=older, check=True)",
    ]


def script(scene: Scene) -> Script:
    classes = {name: Source(name) for name in scene.custom_objects}
    save, backend = [f'model.save("{FILE}")'], ""
    origin, release = scene.options.get("from"), scene.options.get("release")
    if origin:
        backend = f'"{origin}" if "save" in sys.argv else "{scene.backend}"'
    if origin or release:
        writer = f"Keras {release}" if release else origin
        save = [
            f'if "save" in sys.argv:  # The script runs itself on {writer}, to write the file.',
            "    model.save(sys.argv[-1])",
            "    sys.exit()",
            f'saving = [sys.executable, __file__, "save", os.path.abspath("{FILE}")]',
            *(_with_release(release) if release else ["subprocess.run(saving, check=True)"]),
        ]
    return Script(
        [*save, *inline(reload, "reloaded", file=FILE, classes=classes)],
        f"reloaded(x, training={scene.training})",
        backend=backend,
    )


_WRITERS = ("numpy", "jax", "tensorflow", "torch")
_RELEASES = [f"3.{minor}.0" for minor in range(6, Version(PINNED_KERAS).minor + 1)]
PATH = Path(
    "keras_file",
    {"*": Cost.CHEAP, "openvino": Cost.SLOW_SIDE_EXPORT},
    load,
    script,
    export,
    options={"from": [*_WRITERS, "openvino"], "release": _RELEASES},
    variations={
        reader: [f"from={writer}" for writer in _WRITERS if writer != reader]
        for reader in (*_WRITERS, "openvino")
    },
    is_keras=True,
    shipped=True,
    can_train=True,
    file=FILE,
    role=Role.RELOAD,
    together_on=["*"],
)
